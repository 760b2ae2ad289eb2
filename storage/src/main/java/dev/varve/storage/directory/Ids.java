package dev.varve.storage.directory;

import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.UUID;

/** Ids of topics and clusters as Kafka prints them: 22 characters of URL-safe Base64. */
public final class Ids {
    private Ids() {}

    public static String format(UUID id) {
        byte[] bytes = new byte[16];
        ByteBuffer.wrap(bytes).putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits());
        return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
    }

    public static UUID parse(String text) {
        ByteBuffer bytes = ByteBuffer.wrap(Base64.getUrlDecoder().decode(text));
        return new UUID(bytes.getLong(), bytes.getLong());
    }
}
