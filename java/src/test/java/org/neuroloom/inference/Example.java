package org.neuroloom.inference;

/** A program written for Paddle Inference's Java API, call for call. */
public class Example {
    static {
        System.loadLibrary("neuroloom_jni");
    }

    public static void main(String[] args) {
        Config config = new Config();
        config.setCppModel(args[0], args[1]);
        config.enableMemoryOptim(true);
        config.enableProfile();
        config.enableMKLDNN();
        System.out.println(config.getCppModelDir());
        System.out.println(config.getCppParamsFile());
        System.out.println(config.getProgFile());
        config.getCpuMathLibraryNumThreads();
        config.getFractionOfGpuMemoryForPool();
        config.switchIrDebug(true);
        System.out.println(config.summary());

        Predictor predictor = Predictor.createPaddlePredictor(config);
        long inputs = predictor.getInputNum();
        Tensor input = predictor.getInputHandle(predictor.getInputNameById(inputs - 1));
        input.reshape(4, new int[] {1, 3, 48, 192});
        input.copyFromCpu(new float[3 * 48 * 192]);
        predictor.run();
        Tensor output = predictor.getOutputHandle(predictor.getOutputNameById(0));
        float[] scores = new float[output.getSize()];
        output.copyToCpu(scores);
        predictor.tryShrinkMemory();
        predictor.clearIntermediateTensor();
        System.out.println(scores[0]);
        System.out.println(scores.length);

        output.destroyNativeTensor();
        input.destroyNativeTensor();
        predictor.destroyNativePredictor();
    }
}
