package dev.varve.node.util;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Combines a list of futures into a future of their results. */
public final class Futures {
    private Futures() {}

    public static <T> CompletableFuture<List<T>> all(List<CompletableFuture<T>> parts) {
        return CompletableFuture.allOf(parts.toArray(CompletableFuture<?>[]::new))
                .thenApply(done -> parts.stream().map(CompletableFuture::join).toList());
    }
}
