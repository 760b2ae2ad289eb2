package dev.varve.storage.disk;

import java.nio.ByteBuffer;

/** Tells a write that a crash cut short from the corruption of bytes that were once intact. */
public final class TornWrite {
    /** A disk writes a sector whole or not at all. */
    public static final int SECTOR_BYTES = 512;

    private static final int CRC32C_POLYNOMIAL = 0x82F63B78;

    private TornWrite() {}

    /**
     * Whether an unreadable entry runs into a sector that never reached the disk. Such a sector
     * reads as zeros, from the start of the entry or of the sector to the sector's end.
     *
     * @param bytes the file from the entry's first byte to the end of the sector that holds its last
     * @param position where {@code bytes} begins in the file
     */
    public static boolean hasUnwrittenSector(ByteBuffer bytes, long position) {
        int from = 0;
        while (from < bytes.limit()) {
            int to = (int) Math.min(bytes.limit(), sectorEnd(position + from + 1) - position);
            if (isZero(bytes, from, to)) {
                return true;
            }
            from = to;
        }
        return false;
    }

    /**
     * Whether one flipped bit explains why the CRC-32C of so many bytes differs from the stored one. A lost sector almost
     * never looks like that: by chance, once in 500 for each MiB.
     */
    public static boolean isOneBitOff(int computedCrc, int storedCrc, int bytes) {
        int difference = computedCrc ^ storedCrc;
        // A CRC is linear, so a bit changes it by an amount that depends only on its distance from the end.
        int change = 1;
        for (long distance = 0; distance < (long) Byte.SIZE * bytes && change != difference; distance++) {
            change = (change >>> 1) ^ ((change & 1) * CRC32C_POLYNOMIAL);
        }
        return change == difference || Integer.bitCount(difference) == 1;
    }

    /** Rounds up to a sector boundary. */
    public static long sectorEnd(long position) {
        return (position + SECTOR_BYTES - 1) / SECTOR_BYTES * SECTOR_BYTES;
    }

    private static boolean isZero(ByteBuffer bytes, int from, int to) {
        for (int i = from; i < to; i++) {
            if (bytes.get(i) != 0) {
                return false;
            }
        }
        return true;
    }
}
