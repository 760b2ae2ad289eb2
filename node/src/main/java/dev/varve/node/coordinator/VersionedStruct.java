package dev.varve.node.coordinator;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.types.Struct;

/** What the coordinators' record formats share. As in Kafka, each key and value is a version and then a struct. */
public final class VersionedStruct {
    private VersionedStruct() {}

    public static ByteBuffer encode(short version, Struct struct) {
        ByteBuffer bytes = ByteBuffer.allocate(Short.BYTES + struct.sizeOf()).putShort(version);
        struct.writeTo(bytes);
        return bytes.flip();
    }

    public static IOException unknownRecord() {
        return new IOException("it holds a record that only a later release of Varve knows");
    }
}
