package org.neuroloom.inference;

import java.util.ArrayList;
import java.util.List;

/** An input or an output of a model. */
record Port(String name, Type type, boolean input, int index) {
    /** In the order of nl_type, each with the Java array that carries it. */
    enum Type {
        BOOL(1, "boolean[]"),
        U8(1, "byte[]"),
        I8(1, "byte[]"),
        U16(2, null),
        I16(2, null),
        U32(4, "int[]"),
        I32(4, "int[]"),
        I64(8, "long[]"),
        F16(2, null),
        F32(4, "float[]"),
        F64(8, "double[]");

        final int bytes;
        final String array;

        Type(int bytes, String array) {
            this.bytes = bytes;
            this.array = array;
        }
    }

    static List<Port> all(long handle, boolean input) {
        List<Port> ports = new ArrayList<>();
        for (int i = 0; i < Native.portCount(handle, input); i++) {
            String name = Native.text(Native.portName(handle, input, i));
            ports.add(new Port(name, Type.values()[Native.portType(handle, input, i)], input, i));
        }
        return List.copyOf(ports);
    }

    @Override
    public String toString() {
        return (input ? "Input \"" : "Output \"") + name + '"';
    }
}
