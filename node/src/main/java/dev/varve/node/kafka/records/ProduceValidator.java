package dev.varve.node.kafka.records;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchError;
import dev.varve.storage.batch.BatchValidator;
import dev.varve.storage.batch.InvalidBatchException;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.apache.kafka.common.record.internal.CompressionType;

/**
 * Validates producers' batches, like Kafka's LogValidator. Decompression can cost a thousand times what the bytes cost
 * their sender, so only cheap batches are validated on the event loop. The rest go to the {@code small} pool, and
 * those that expand a lot go on to the {@code large} one, so that ordinary batches never wait behind a compression
 * bomb.
 */
public record ProduceValidator(LongSupplier wallClock, Executor small, Executor large) {
    private static final int INLINE_RATIO = 16;
    private static final int INLINE_BYTES = 32 << 10;
    private static final int SMALL_POOL_BYTES = 2 << 20;

    /**
     * Completes with the recompressed batch if the topic has another codec, and otherwise with empty. Fails with an
     * {@link InvalidBatchException}.
     */
    public CompletableFuture<Optional<Batch>> check(
            BatchValidator rules, ByteBuffer bytes, BooleanSupplier stillWanted) {
        int size = bytes.remaining();
        boolean compressed = size >= Batch.HEADER_BYTES && Batch.first(bytes).codec() != CompressionType.NONE.id;
        CompletableFuture<Optional<Batch>> result = new CompletableFuture<>();
        boolean mayBeCheap = size <= INLINE_BYTES || (!compressed && rules.codec() == null);
        if (mayBeCheap && tryValidate(rules, bytes, (long) INLINE_RATIO * size, !compressed, result)) {
            return result;
        }
        small.execute(() -> {
            if (!isWanted(stillWanted, result)
                    || tryValidate(rules, bytes, Math.max(SMALL_POOL_BYTES, 4L * size), !compressed, result)) {
                return;
            }
            large.execute(() -> {
                if (isWanted(stillWanted, result)) {
                    tryValidate(rules, bytes, Long.MAX_VALUE, true, result);
                }
            });
        });
        return result;
    }

    private static boolean isWanted(BooleanSupplier stillWanted, CompletableFuture<Optional<Batch>> result) {
        return stillWanted.getAsBoolean() || !result.cancel(false);
    }

    /**
     * Completes the result, unless the batch expands to more than {@code maxBytes} and this is not the {@code last}
     * attempt. Then it returns false.
     */
    private boolean tryValidate(
            BatchValidator rules,
            ByteBuffer bytes,
            long maxBytes,
            boolean last,
            CompletableFuture<Optional<Batch>> result) {
        try {
            result.complete(rules.recompress(rules.admit(bytes, wallClock.getAsLong(), maxBytes)));
        } catch (InvalidBatchException e) {
            if (e.error() == BatchError.TOO_LARGE && !last) {
                return false;
            }
            result.completeExceptionally(e);
        } catch (RuntimeException | Error e) {
            result.completeExceptionally(e);
        }
        return true;
    }
}
