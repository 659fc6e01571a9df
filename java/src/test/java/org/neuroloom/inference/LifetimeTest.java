package org.neuroloom.inference;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.neuroloom.inference.Models.assertRefused;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@Timeout(300)
class LifetimeTest {
    private static final Executor NEW_THREAD = task -> new Thread(task).start();

    @Test
    void aTensorCannotOutliveItsPredictor() {
        Predictor predictor = Models.open("small");
        Tensor input = predictor.getInputHandle("x");
        Tensor closed = predictor.getInputHandle("x");
        closed.destroyNativeTensor();
        assertRefused(IllegalStateException.class, "Tensor \"x\" is closed", closed::getShape);
        predictor.destroyNativePredictor();
        predictor.close();
        assertRefused(IllegalStateException.class, "Predictor is closed", () -> input.copyFromCpu(new float[1]));
        assertRefused(IllegalStateException.class, "Predictor is closed", predictor::run);
        assertRefused(IllegalStateException.class, "Predictor is closed", predictor::clone);
        input.close();
    }

    @Test
    void aDroppedPredictorIsFreedButNotWhileATensorHoldsIt() throws Exception {
        Tensor input = Models.open("small").getInputHandle("x");
        long open = Native.openSessions();
        for (int i = 0; i < 20; i++) {
            Models.open("small");
        }
        while (Native.openSessions() > open) {
            System.gc();
            Thread.sleep(10);
        }
        assertArrayEquals(Models.LARGE, input.getShape());
    }

    @Test
    void closingWaitsForARun() throws Exception {
        float[] expected = Models.answer("small", Models.LARGE);
        for (int round = 0; round < 30; round++) {
            Predictor predictor = Models.open("small");
            CountDownLatch started = new CountDownLatch(1);
            Runnable runForEver = () -> {
                while (true) {
                    started.countDown();
                    assertArrayEquals(expected, Models.runPattern(predictor, Models.LARGE), 1e-6f);
                    for (int i = 0; i < 20; i++) {
                        predictor.run();
                    }
                }
            };
            CompletableFuture<Void> runs = CompletableFuture.runAsync(runForEver, NEW_THREAD);
            started.await();
            Thread.sleep(2);
            predictor.close();
            Throwable end = assertThrows(ExecutionException.class, runs::get).getCause();
            assertEquals("The Predictor is closed", end.getMessage());
        }
    }

    @Test
    void clonesRunOnSeveralThreadsAndOutliveTheOriginal() throws Exception {
        List<CompletableFuture<Void>> threads = new ArrayList<>();
        try (Predictor original = Models.open("small")) {
            for (int thread = 0; thread < 6; thread++) {
                Predictor clone = original.clone();
                int[] shape = thread % 2 == 0 ? Models.LARGE : Models.TINY;
                float[] expected = Models.answer("small", shape);
                Runnable work = () -> {
                    try (clone) {
                        for (int run = 0; run < 300; run++) {
                            assertArrayEquals(expected, Models.runPattern(clone, shape), 1e-6f);
                        }
                    }
                };
                threads.add(CompletableFuture.runAsync(work, NEW_THREAD));
            }
        }
        threads.forEach(CompletableFuture::join);
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void memoryIsFlatOverTenThousandRunsAndChangesOfShape() throws Exception {
        try (Predictor predictor = Models.open("small")) {
            assertFlat(10_000, () -> {
                predictor.getInputHandle("x").reshape(Models.LARGE);
                Models.runPattern(predictor, Models.TINY);
                predictor.clearIntermediateTensor();
                predictor.clone().close();
            });
        }
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void shapesAndNamesAreLookedUpWithoutALeak() throws Exception {
        try (Predictor predictor = Models.open("small")) {
            Models.runPattern(predictor, Models.TINY);
            assertFlat(300_000, () -> predictor.getOutputHandle(predictor.getOutputNameById(0)).getShape());
        }
    }

    /** The heap is fixed and touched, so the process grows only with native memory. */
    private static void assertFlat(int times, Runnable action) throws IOException {
        long before = 0;
        for (int i = -times / 2; i < times; i++) {
            if (i == 0) {
                before = residentKilobytes();
            }
            action.run();
        }
        long growth = residentKilobytes() - before;
        assertTrue(growth < 2048, "grew by " + growth + " kB");
    }

    private static long residentKilobytes() throws IOException {
        String status = Files.readString(Path.of("/proc/self/status"));
        return Long.parseLong(status.replaceFirst("(?s).*VmRSS:\\s*(\\d+).*", "$1"));
    }
}
