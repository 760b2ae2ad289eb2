package dev.varve.node.security;

import static dev.varve.node.testing.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.NameCallback;
import javax.security.auth.callback.PasswordCallback;
import javax.security.sasl.SaslClient;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData;
import org.apache.kafka.common.message.AlterUserScramCredentialsResponseData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.security.scram.internals.ScramMechanism;
import org.apache.kafka.common.security.scram.internals.ScramSaslClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How the sessions of PLAIN and SCRAM users begin, last and end on a running node. */
class PasswordSessionsTest {

    @TempDir
    Path directory;

    private Path writeUsers(String users) throws IOException {
        return Files.writeString(
                directory.resolve("jaas.conf"),
                "KafkaServer { org.apache.kafka.common.security.plain.PlainLoginModule required " + users + "; };");
    }

    private TestCluster start(Map<String, String> more) throws IOException {
        Map<String, String> settings = new HashMap<>(more);
        settings.put("listener.security.protocol.map", "PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT");
        settings.put("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512");
        settings.put(
                "java.security.auth.login.config",
                writeUsers("user_root=root-secret user_ann=ann-secret user_bob=bob-secret")
                        .toString());
        return TestCluster.ofOneNode(settings);
    }

    private static SaslAuthenticateResponseData plain(Wire wire, String user, String password) throws IOException {
        return wire.authenticate("PLAIN", ("\0" + user + "\0" + password).getBytes(UTF_8));
    }

    private static SaslAuthenticateResponseData scram(Wire wire, ScramMechanism mechanism, String user, String password)
            throws Exception {
        SaslClient client = new ScramSaslClient(mechanism, callbacks -> {
            for (Callback callback : callbacks) {
                if (callback instanceof NameCallback name) {
                    name.setName(user);
                } else if (callback instanceof PasswordCallback secret) {
                    secret.setPassword(password.toCharArray());
                }
            }
        });
        SaslAuthenticateResponseData first =
                wire.authenticate(mechanism.mechanismName(), client.evaluateChallenge(new byte[0]));
        return first.errorCode() != 0
                ? first
                : wire.call(
                        new SaslAuthenticateRequestData().setAuthBytes(client.evaluateChallenge(first.authBytes())),
                        2,
                        new SaslAuthenticateResponseData());
    }

    @Test
    void aChangedFileEndsOnlyTheSessionsOfItsChangedUsersAndABadOneChangesNothing() throws Exception {
        try (TestCluster node = start(Map.of())) {
            List<Wire> sessions = List.of(
                    node.connect().logIn("root"),
                    node.connect().logIn("ann"),
                    node.connect().logIn("bob"));

            writeUsers("user_root=\"cut short");
            node.awaitLog("keeps its old users, because the JAAS file");
            assertThat(node.connect().logIn("ann").isServed()).isTrue();
            assertThat(sessions).allMatch(Wire::isServed);

            writeUsers("user_root=root-secret user_ann=changed user_carl=carl-secret");
            assertThat(sessions.get(1).isClosedByNode()).isTrue();
            assertThat(sessions.get(2).isClosedByNode()).isTrue();
            assertThat(sessions.get(0).isServed()).isTrue();
            assertThat(plain(node.connect(), "ann", "ann-secret").errorCode()).isNotZero();
            assertThat(plain(node.connect(), "ann", "changed").errorCode()).isZero();
            assertThat(plain(node.connect(), "carl", "carl-secret").sessionLifetimeMs())
                    .as("it never expires")
                    .isZero();
        }
    }

    @Test
    void theFirstScramUserComesWithTheClusterAndOnceDeletedStaysSo() throws Exception {
        try (TestCluster node =
                start(Map.of("sasl.scram.initial.username", "admin", "sasl.scram.initial.password", "admin-secret"))) {
            Wire sha256 = node.connect();
            Wire sha512 = node.connect();
            assertThat(scram(sha256, ScramMechanism.SCRAM_SHA_256, "admin", "admin-secret")
                            .errorCode())
                    .isZero();
            assertThat(scram(sha512, ScramMechanism.SCRAM_SHA_512, "admin", "admin-secret")
                            .errorCode())
                    .isZero();

            deleteAdmin(node, ScramMechanism.SCRAM_SHA_256);
            assertThat(sha256.isClosedByNode()).isTrue();
            assertThat(sha512.isServed()).isTrue();
            deleteAdmin(node, ScramMechanism.SCRAM_SHA_512);

            node.restart(1);
            node.awaitLog("there is no SCRAM user 'admin'");
            assertThat(scram(node.connect(), ScramMechanism.SCRAM_SHA_512, "admin", "admin-secret")
                            .errorCode())
                    .isNotZero();
        }
    }

    private static void deleteAdmin(TestCluster node, ScramMechanism mechanism) throws IOException {
        var deletion = new AlterUserScramCredentialsRequestData.ScramCredentialDeletion()
                .setName("admin")
                .setMechanism(mechanism.type());
        node.connect()
                .logIn("root")
                .call(
                        new AlterUserScramCredentialsRequestData().setDeletions(List.of(deletion)),
                        0,
                        new AlterUserScramCredentialsResponseData());
    }

    @Test
    void withALimitOnSessionsAClientMustLogInAgain() throws Exception {
        try (TestCluster node = start(Map.of("connections.max.reauth.ms", "1000"))) {
            Wire idle = node.connect().logIn("ann");
            Wire busy = node.connect().logIn("ann");

            eventually().pollInterval(Duration.ofMillis(50)).until(() -> !busy.isServed());

            node.awaitLog("its session has expired");
            assertThat(plain(idle, "ann", "ann-secret").sessionLifetimeMs()).isEqualTo(1000);
        }
    }
}
