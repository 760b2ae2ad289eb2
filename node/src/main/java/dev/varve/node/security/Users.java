package dev.varve.node.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import dev.varve.node.config.Listener;
import dev.varve.node.config.ListenerSecurity;
import dev.varve.node.metadata.AccessImage;
import dev.varve.proto.metadata.ScramUser;
import java.security.InvalidKeyException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.NameCallback;
import javax.security.sasl.SaslServer;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.plain.PlainAuthenticateCallback;
import org.apache.kafka.common.security.plain.internals.PlainSaslServer;
import org.apache.kafka.common.security.scram.ScramCredential;
import org.apache.kafka.common.security.scram.internals.ScramFormatter;
import org.apache.kafka.common.security.scram.internals.ScramMechanism;
import org.jspecify.annotations.Nullable;

/**
 * Checks passwords: those of PLAIN from the node's file, and those of SCRAM from the metadata. Thread-safe.
 *
 * @param image empty while the node cannot be sure that it knows the present users
 */
public record Users(List<Listener> listeners, Supplier<Optional<AccessImage>> image) {
    /** A SASL server for one login, built on Kafka's implementations. */
    public SaslServer serverFor(String mechanism, ListenerSecurity listener) {
        if (mechanism.equals(ListenerSecurity.PLAIN)) {
            return new PlainSaslServer(callbacks -> {
                PlainAuthenticateCallback attempt = (PlainAuthenticateCallback) callbacks[1];
                attempt.authenticated(
                        matches(listener.plainUsers().get(nameIn(callbacks)), new String(attempt.password())));
            });
        }
        ScramMechanism scram = ScramMechanism.forMechanismName(mechanism);
        Optional<AccessImage> known = image.get();
        try {
            return new ScramServer(scram, user -> credential(known, user, scram));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-2", e);
        }
    }

    /** Whether this password is the user's under any mechanism. It may take some milliseconds. */
    public boolean hasPassword(String user, String password) {
        return listeners.stream()
                        .anyMatch(listener ->
                                matches(listener.protection().plainUsers().get(user), password))
                || (!password.isEmpty()
                        && Stream.of(ScramMechanism.values())
                                .anyMatch(scram -> credential(image.get(), user, scram)
                                        .filter(stored -> proves(password, stored, scram))
                                        .isPresent()));
    }

    /** Whether anybody has a password. */
    public boolean exist() {
        return listeners.stream()
                        .anyMatch(
                                listener -> !listener.protection().plainUsers().isEmpty())
                || image.get().filter(access -> !access.users().isEmpty()).isPresent();
    }

    /** The stored form of a SCRAM password that the client has salted. It is not enough to log in with. */
    public static ScramUser.Credential credentialOf(
            ScramMechanism scram, byte[] salt, byte[] saltedPassword, int iterations) {
        ScramCredential made = formatter(scram).generateCredential(salt, saltedPassword, iterations);
        return ScramUser.Credential.newBuilder()
                .setSalt(ByteString.copyFrom(salt))
                .setStoredKey(ByteString.copyFrom(made.storedKey()))
                .setServerKey(ByteString.copyFrom(made.serverKey()))
                .setIterations(iterations)
                .build();
    }

    private static Optional<ScramCredential> credential(
            Optional<AccessImage> known, String user, ScramMechanism scram) {
        return known.flatMap(access -> access.credential(user, scram.type()))
                .map(stored -> new ScramCredential(
                        stored.getSalt().toByteArray(),
                        stored.getStoredKey().toByteArray(),
                        stored.getServerKey().toByteArray(),
                        stored.getIterations()));
    }

    private static boolean proves(String password, ScramCredential stored, ScramMechanism scram) {
        try {
            ScramFormatter formatter = formatter(scram);
            return MessageDigest.isEqual(
                    stored.storedKey(),
                    formatter.storedKey(formatter.clientKey(
                            formatter.saltedPassword(password, stored.salt(), stored.iterations()))));
        } catch (InvalidKeyException e) {
            return false;
        }
    }

    private static ScramFormatter formatter(ScramMechanism scram) {
        try {
            return new ScramFormatter(scram);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-2", e);
        }
    }

    private static String nameIn(Callback[] callbacks) {
        return ((NameCallback) callbacks[0]).getDefaultName();
    }

    private static boolean matches(@Nullable Password known, String given) {
        return known != null
                && !given.isEmpty()
                && MessageDigest.isEqual(given.getBytes(UTF_8), known.value().getBytes(UTF_8));
    }
}
