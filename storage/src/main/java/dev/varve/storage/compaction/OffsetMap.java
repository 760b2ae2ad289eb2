package dev.varve.storage.compaction;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/**
 * Maps each key to its latest offset, in a bounded amount of memory; Kafka's SkimpyOffsetMap. A key is identified by
 * 128 bits of its SHA-256, so its length does not matter, and a producer cannot craft a key that collides with
 * another's.
 */
final class OffsetMap {
    static final int SLOT_BYTES = 3 * Long.BYTES;
    private static final int FIRST_SLOTS = 1024;
    private static final int MIN_SLOTS = 4;

    private final MessageDigest sha256;
    private final int maxSlots;

    /** For each slot the two halves of a hash, and the offset plus one, which is 0 in a free slot. */
    private long[] table;

    private int keys;

    OffsetMap(long maxBytes) {
        maxSlots = Integer.highestOneBit((int) Math.max(MIN_SLOTS, Math.min(maxBytes / SLOT_BYTES, 1 << 28)));
        table = new long[3 * Math.min(maxSlots, FIRST_SLOTS)];
        try {
            sha256 = MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-256", e);
        }
    }

    /** Returns false if the key is new and there is no room for it. */
    boolean put(ByteBuffer key, long offset) {
        ByteBuffer hash = hash(key);
        long high = hash.getLong();
        long low = hash.getLong();
        if (table[find(high, low) + 2] == 0) {
            if (keys >= table.length / 4 && !grow()) { // Three quarters of the slots.
                return false;
            }
            keys++;
        }
        store(high, low, offset + 1);
        return true;
    }

    /** The key's latest offset, or -1. */
    long get(ByteBuffer key) {
        ByteBuffer hash = hash(key);
        return table[find(hash.getLong(), hash.getLong()) + 2] - 1;
    }

    private boolean grow() {
        long[] old = table;
        if (old.length / 3 >= maxSlots) {
            return false;
        }
        table = new long[2 * old.length];
        for (int at = 0; at < old.length; at += 3) {
            if (old[at + 2] != 0) {
                store(old[at], old[at + 1], old[at + 2]);
            }
        }
        return true;
    }

    private void store(long high, long low, long offsetPlusOne) {
        int at = find(high, low);
        table[at] = high;
        table[at + 1] = low;
        table[at + 2] = offsetPlusOne;
    }

    /** The index of the hash's slot, or of the free one where it belongs. */
    private int find(long high, long low) {
        int at = 3 * ((int) low & (table.length / 3 - 1));
        while (table[at + 2] != 0 && (table[at] != high || table[at + 1] != low)) {
            at = (at + 3) % table.length;
        }
        return at;
    }

    private ByteBuffer hash(ByteBuffer key) {
        sha256.update(key);
        return ByteBuffer.wrap(sha256.digest());
    }
}
