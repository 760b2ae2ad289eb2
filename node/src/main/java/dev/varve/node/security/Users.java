package dev.varve.node.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import dev.varve.node.config.InitialUser;
import dev.varve.node.config.Listener;
import dev.varve.node.metadata.AccessImage;
import dev.varve.proto.metadata.ScramUser;
import java.security.InvalidKeyException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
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
 * Checks passwords: those of PLAIN from the node's files, and those of SCRAM from the metadata. Thread-safe.
 *
 * @param listeners those whose PLAIN users may use the HTTP port
 * @param image empty while the node cannot be sure that it knows the present users
 * @param latest the same without that doubt, which is enough to end a session
 */
public record Users(
        List<Listener> listeners,
        Credentials files,
        Supplier<Optional<AccessImage>> image,
        Supplier<AccessImage> latest) {

    SaslLogin plainLogin(Listener listener) {
        Map<String, Password> known = files.of(listener).plainUsers();
        SaslServer server = new PlainSaslServer(callbacks -> {
            PlainAuthenticateCallback attempt = (PlainAuthenticateCallback) callbacks[1];
            attempt.authenticated(matches(known.get(nameIn(callbacks)), new String(attempt.password())));
        });
        return new PasswordLogin(
                server,
                user -> !Objects.equals(
                        known.get(user), files.of(listener).plainUsers().get(user)));
    }

    SaslLogin scramLogin(ScramMechanism scram) {
        // Only this one is kept, so that a session does not hold on to a whole image.
        AtomicReference<Optional<ScramUser.Credential>> used = new AtomicReference<>(Optional.empty());
        try {
            SaslServer server = new ScramServer(scram, user -> {
                Optional<ScramUser.Credential> found = stored(user, scram);
                used.set(found);
                return found.map(Users::toKafka);
            });
            return new PasswordLogin(
                    server, user -> !latest.get().credential(user, scram.type()).equals(used.get()));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-2", e);
        }
    }

    /** A value that changes whenever one of the user's passwords does. */
    public Object passwordsOf(String user) {
        return List.of(
                plainPasswords(user).toList(),
                image.get().map(access -> access.users().get(user)));
    }

    private Stream<Password> plainPasswords(String user) {
        return listeners.stream()
                .flatMap(listener ->
                        Stream.ofNullable(files.of(listener).plainUsers().get(user)));
    }

    /** Whether this password is the user's under any mechanism. It may take some milliseconds. */
    public boolean hasPassword(String user, String password) {
        return plainPasswords(user).anyMatch(known -> matches(known, password))
                || (!password.isEmpty()
                        && Stream.of(ScramMechanism.values())
                                .anyMatch(scram -> stored(user, scram)
                                        .map(Users::toKafka)
                                        .filter(stored -> proves(password, stored, scram))
                                        .isPresent()));
    }

    /** Whether anybody has a password. */
    public boolean exist() {
        return listeners.stream()
                        .anyMatch(listener -> !files.of(listener).plainUsers().isEmpty())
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

    /** The user with a credential for each mechanism. */
    public static ScramUser scramUserOf(InitialUser user) {
        ScramUser.Builder made = ScramUser.newBuilder().setName(user.name());
        for (ScramMechanism scram : ScramMechanism.values()) {
            byte[] salt = formatter(scram).secureRandomBytes();
            try {
                byte[] salted = formatter(scram).saltedPassword(user.password().value(), salt, scram.minIterations());
                made.putCredentials(scram.type(), credentialOf(scram, salt, salted, scram.minIterations()));
            } catch (InvalidKeyException e) {
                throw new IllegalStateException("any password but an empty one is a key", e);
            }
        }
        return made.build();
    }

    private Optional<ScramUser.Credential> stored(String user, ScramMechanism scram) {
        return image.get().flatMap(access -> access.credential(user, scram.type()));
    }

    private static ScramCredential toKafka(ScramUser.Credential stored) {
        return new ScramCredential(
                stored.getSalt().toByteArray(),
                stored.getStoredKey().toByteArray(),
                stored.getServerKey().toByteArray(),
                stored.getIterations());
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
