package org.neuroloom.inference;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** The JNI library. Callers pass only open handles and indices in range. */
final class Native {
    private static final String LIBRARY = "neuroloom_jni";

    // The values of nl_status that have a standard exception.
    private static final int BAD_ARGUMENT = 1;
    private static final int BAD_SHAPE = 3;
    private static final int BAD_STATE = 4;

    private Native() {}

    /** Uses the library that the application loaded, or else the one in the jar. */
    static synchronized void ensureLoaded() {
        try {
            openSessions();
        } catch (UnsatisfiedLinkError notYet) {
            try {
                System.loadLibrary(LIBRARY);
            } catch (UnsatisfiedLinkError notOnThePath) {
                loadFromJar();
            }
        }
    }

    private static void loadFromJar() {
        String name = System.mapLibraryName(LIBRARY);
        String advice = "; build it on this machine and put its folder on java.library.path";
        try (InputStream bundled = Native.class.getResourceAsStream(name)) {
            if (bundled == null) {
                throw new InferenceException("This jar has no " + name + advice);
            }
            Path folder = Files.createTempDirectory("neuroloom");
            Path file = folder.resolve(name);
            try {
                Files.copy(bundled, file);
                System.load(file.toAbsolutePath().toString());
            } finally {
                Files.deleteIfExists(file);
                Files.delete(folder);
            }
        } catch (IOException | UnsatisfiedLinkError cause) {
            throw new InferenceException("Cannot load " + name + " from the jar" + advice, cause);
        }
    }

    static String text(byte[] utf8) {
        return new String(utf8, StandardCharsets.UTF_8);
    }

    static byte[] bytes(Path path) {
        return path.toAbsolutePath().toString().getBytes(StandardCharsets.UTF_8);
    }

    /** Called from C with a status other than NL_OK. */
    private static void fail(int status, byte[] message) {
        throw switch (status) {
            case BAD_ARGUMENT, BAD_SHAPE -> new IllegalArgumentException(text(message));
            case BAD_STATE -> new IllegalStateException(text(message));
            default -> new InferenceException(text(message));
        };
    }

    static native long open(byte[] library, byte[] weights);

    static native long copy(long handle);

    static native void close(long handle);

    /** How many handles are open in this process. */
    static native long openSessions();

    static native byte[] settings(long handle);

    static native int portCount(long handle, boolean input);

    static native byte[] portName(long handle, boolean input, int index);

    static native int portType(long handle, boolean input, int index);

    static native void reshape(long handle, int index, long[] shape);

    static native long[] shape(long handle, boolean input, int index);

    /** A view of native memory, to be used only while the predictor is locked. */
    static native ByteBuffer data(long handle, boolean input, int index);

    static native void run(long handle);

    static native void shrink(long handle);

    static native void profile(long handle);

    /** A step's name, or null past the last; its calls and milliseconds go in figures. */
    static native byte[] step(long handle, int index, double[] figures);
}
