import org.neuroloom.inference.Config;
import org.neuroloom.inference.Predictor;
import org.neuroloom.inference.Tensor;

/**
 * Prints the median time of a Java run, with both copies, and of the part of it that the library
 * spends in its own steps. Both come from the same runs, so noise falls on both alike.
 */
public class JniTime {
    private static final int RUNS = 3000;

    public static void main(String[] args) {
        Config config = new Config();
        config.setCppModelDir(args[0]);
        config.enableProfile();
        try (Predictor predictor = Predictor.createPaddlePredictor(config)) {
            Tensor input = predictor.getInputHandle(predictor.getInputNameById(0));
            Tensor output = predictor.getOutputHandle(predictor.getOutputNameById(0));
            float[] image = new float[input.getSize()];
            java.util.Arrays.fill(image, 0.5f);
            input.copyFromCpu(image);
            predictor.run();
            float[] scores = new float[output.getSize()];
            double[] javaMs = new double[RUNS];
            double[] nativeMs = new double[RUNS];
            for (int run = 0; run < RUNS; run++) {
                double before = nativeMs(predictor);
                long start = System.nanoTime();
                input.copyFromCpu(image);
                predictor.run();
                output.copyToCpu(scores);
                javaMs[run] = (System.nanoTime() - start) / 1e6;
                nativeMs[run] = nativeMs(predictor) - before;
            }
            System.out.println("{\"javaMs\":" + median(javaMs) + ",\"nativeMs\":" + median(nativeMs) + "}");
        }
    }

    private static double nativeMs(Predictor predictor) {
        return predictor.getProfile().stream().mapToDouble(Predictor.Step::totalMs).sum();
    }

    private static double median(double[] values) {
        java.util.Arrays.sort(values);
        return values[values.length / 2];
    }
}
