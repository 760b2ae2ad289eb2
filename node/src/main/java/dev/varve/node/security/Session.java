package dev.varve.node.security;

import java.util.function.BooleanSupplier;

/**
 * A login that has succeeded.
 *
 * @param validUntilMs on the wall clock, or {@link #FOR_EVER}
 * @param revoked whether the password or signing key that it rests on has gone since; it is quick
 */
public record Session(String user, long validUntilMs, BooleanSupplier revoked) {

    public static final long FOR_EVER = Long.MAX_VALUE;

    public boolean isValidAt(long nowMs) {
        return nowMs < validUntilMs && !revoked.getAsBoolean();
    }
}
