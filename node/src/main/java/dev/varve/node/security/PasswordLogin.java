package dev.varve.node.security;

import static java.util.concurrent.CompletableFuture.completedFuture;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import javax.security.sasl.SaslException;
import javax.security.sasl.SaslServer;

/** PLAIN or SCRAM. {@code revoked} says whether that user's password is no longer the one that {@code server} knows. */
record PasswordLogin(SaslServer server, Predicate<String> revoked) implements SaslLogin {

    @Override
    public CompletableFuture<Step> evaluate(byte[] token) {
        try {
            byte[] challenge = server.evaluateResponse(token);
            Optional<String> user = server.isComplete() ? Optional.of(server.getAuthorizationID()) : Optional.empty();
            return completedFuture(new Step(
                    challenge, user.map(name -> new Session(name, Session.FOR_EVER, () -> revoked.test(name)))));
        } catch (SaslException | RuntimeException e) {
            // The cause is dropped, because it may quote a password.
            return CompletableFuture.failedFuture(new LoginRefusedException("the user or the password is wrong"));
        }
    }
}
