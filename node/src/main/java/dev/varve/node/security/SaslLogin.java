package dev.varve.node.security;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The node's side of one SASL exchange. */
@FunctionalInterface
public interface SaslLogin {

    /** The session is there after the last step. */
    @SuppressWarnings("ArrayRecordComponent") // Steps are never compared.
    record Step(byte[] challenge, Optional<Session> session) {}

    /** Fails with {@link LoginRefusedException}. It may complete on any thread. */
    CompletableFuture<Step> evaluate(byte[] token);
}
