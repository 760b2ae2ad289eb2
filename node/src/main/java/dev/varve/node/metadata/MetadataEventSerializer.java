package dev.varve.node.metadata;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.varve.proto.metadata.MetadataEvent;
import java.io.NotSerializableException;
import org.apache.pekko.serialization.SerializerWithStringManifest;

/** Stores the controller's events as plain Protobuf, which nodes read back without Pekko. */
public final class MetadataEventSerializer extends SerializerWithStringManifest {
    static final int ID = 0x564d4554; // "VMET"
    static final String MANIFEST = "1";

    @Override
    public int identifier() {
        return ID;
    }

    @Override
    public String manifest(Object event) {
        return MANIFEST;
    }

    @Override
    public byte[] toBinary(Object event) {
        return ((MetadataEvent) event).toByteArray();
    }

    @Override
    public Object fromBinary(byte[] bytes, String manifest) throws NotSerializableException {
        return parse(ID, manifest, ByteString.copyFrom(bytes));
    }

    static MetadataEvent parse(int serializerId, String manifest, ByteString bytes) throws NotSerializableException {
        if (serializerId != ID || !manifest.equals(MANIFEST)) {
            throw new NotSerializableException(
                    "the metadata holds an event in a format that only a later release of Varve knows");
        }
        try {
            return MetadataEvent.parseFrom(bytes);
        } catch (InvalidProtocolBufferException e) {
            throw new NotSerializableException("a metadata event is malformed: " + e.getMessage());
        }
    }
}
