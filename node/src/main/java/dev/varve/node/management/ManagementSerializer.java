package dev.varve.node.management;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.varve.proto.admin.ManagementMessage;
import java.io.NotSerializableException;
import org.apache.pekko.serialization.SerializerWithStringManifest;

/** Sends the management plane's one message type as plain Protobuf, with its version as the manifest. */
public final class ManagementSerializer extends SerializerWithStringManifest {
    private static final String VERSION = "1";

    @Override
    public int identifier() {
        return 0x564d474d; // "VMGM"
    }

    @Override
    public String manifest(Object message) {
        return VERSION;
    }

    @Override
    public byte[] toBinary(Object message) {
        return ((ManagementMessage) message).toByteArray();
    }

    @Override
    public Object fromBinary(byte[] bytes, String manifest) throws NotSerializableException {
        if (!manifest.equals(VERSION)) {
            throw new NotSerializableException(
                    "a management message has a version that only a later release of Varve knows");
        }
        try {
            return ManagementMessage.parseFrom(bytes);
        } catch (InvalidProtocolBufferException e) {
            throw new NotSerializableException("a management message is malformed: " + e.getMessage());
        }
    }
}
