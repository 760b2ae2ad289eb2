package dev.varve.storage.wal;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.LongSummaryStatistics;
import java.util.Optional;

/**
 * Reads the whole frames of a write-ahead log, in the order of their places in the ring.
 *
 * @param limits those that it was written with
 */
record WalScan(Disk disk, Path log, long logId, WalLimits limits) {
    @FunctionalInterface
    interface FrameConsumer {
        void accept(WalFrame frame) throws IOException;
    }

    /** Returns whether the log is whole: not missing, with only frames and zeros, and with no gap in their sequence. */
    boolean run(FrameConsumer frames) throws IOException {
        if (!disk.exists(log)) {
            return false;
        }
        ByteBuffer block = ByteBuffer.allocate(limits.blockBytes());
        ByteBuffer zeros = ByteBuffer.allocate(limits.blockBytes());
        LongSummaryStatistics sequences = new LongSummaryStatistics();
        try (DiskFile file = disk.open(log)) {
            long size = file.size();
            boolean onlyFramesAndZeros = size >= limits.initialBytes();
            for (long at = 0; at + limits.blockBytes() <= size; ) {
                file.read(block.clear(), at);
                int bytes = WalFrame.claimedSize(block.clear(), logId).orElse(Integer.MAX_VALUE);
                Optional<WalFrame> frame = Optional.empty();
                if (bytes <= Math.min(limits.maxFrameBytes(), size - at)) {
                    ByteBuffer whole = ByteBuffer.allocate(bytes);
                    file.read(whole, at);
                    frame = WalFrame.decode(whole, log);
                }
                if (frame.isPresent()) {
                    sequences.accept(frame.get().sequence());
                    frames.accept(frame.get());
                    at += limits.inBlocks(bytes);
                } else {
                    onlyFramesAndZeros &= block.equals(zeros);
                    at += limits.blockBytes();
                }
            }
            return onlyFramesAndZeros
                    && (sequences.getCount() == 0
                            || sequences.getMax() - sequences.getMin() + 1 == sequences.getCount());
        }
    }
}
