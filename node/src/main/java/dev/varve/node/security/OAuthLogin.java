package dev.varve.node.security;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import javax.security.sasl.SaslException;
import org.apache.kafka.common.security.oauthbearer.internals.OAuthBearerClientInitialResponse;

/** OAUTHBEARER (RFC 7628). Signatures are checked on {@code pool}, so that strangers cannot keep an event loop busy. */
record OAuthLogin(TokenValidator validator, Executor pool) implements SaslLogin {

    @Override
    public CompletableFuture<Step> evaluate(byte[] message) {
        return CompletableFuture.supplyAsync(() -> parse(message), pool)
                .thenCompose(
                        sent -> validator.awaitKeyOf(sent.tokenValue()).thenApplyAsync(known -> check(sent), pool));
    }

    static OAuthBearerClientInitialResponse parse(byte[] message) {
        try {
            return new OAuthBearerClientInitialResponse(message);
        } catch (SaslException | RuntimeException | StackOverflowError e) {
            // Kafka's pattern recurses for each extension.
            throw new LoginRefusedException("the OAUTHBEARER message is malformed");
        }
    }

    private Step check(OAuthBearerClientInitialResponse sent) {
        Session session = validator.check(sent.tokenValue(), System.currentTimeMillis());
        if (!sent.authorizationId().isEmpty() && !sent.authorizationId().equals(session.user())) {
            throw new LoginRefusedException("the client asks to act as another user than the token's");
        }
        return new Step(new byte[0], Optional.of(session));
    }
}
