package dev.varve.node.security;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.varve.node.config.ListenerSecurity.Login;
import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Waiting;
import dev.varve.proto.peer.PeerLogin;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import javax.security.sasl.SaslException;
import org.apache.kafka.common.config.types.Password;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The two ports of a running node with SASL between nodes, where clients and nodes share one list of users. */
class PeerSaslPortsTest {
    private static final int CONTROLLER = 1;
    private static final int CLUSTER = 2;

    @AutoClose
    private static final TestCluster NODE = TestCluster.ofOneNode(Map.of(
            "faults.enable",
            "true", // Without it nothing listens on cluster.port.
            "listener.security.protocol.map",
            "PLAINTEXT:PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
            "sasl.mechanism.controller.protocol",
            "PLAIN",
            "listener.name.controller.plain.sasl.jaas.config",
            "org.apache.kafka.common.security.plain.PlainLoginModule required"
                    + " username=node password=node-secret user_ann=ann-secret;"));

    private static Certificate nodesCertificate;

    /** Someone with a key of their own, who knows the node's certificate. */
    private static final class Visitor {
        private final KeyPair keys = KeyPairGenerator.getInstance("EC").generateKeyPair();
        private final Certificate certificate = SelfSignedCertificate.of(keys);

        Visitor() throws Exception {}

        /** The node's certificate, if the login succeeds. */
        Optional<ByteString> logIn(Socket socket, String user, String password) throws Exception {
            LoginExchange exchange = new LoginExchange.Dialler(
                    new Login(user, new Password(password)), ByteString.copyFrom(certificate.getEncoded()));
            DataOutputStream output = new DataOutputStream(socket.getOutputStream());
            DataInputStream input = new DataInputStream(socket.getInputStream());
            try {
                for (Optional<PeerLogin> next = exchange.begin(); next.isPresent(); ) {
                    output.writeInt(next.get().getSerializedSize());
                    next.get().writeTo(output);
                    next = exchange.answer(PeerLogin.parseFrom(input.readNBytes(input.readInt())));
                }
                return Optional.of(exchange.peerCertificate());
            } catch (SaslException refused) {
                assertThat(input.readAllBytes()).isEmpty();
                return Optional.empty();
            }
        }

        /** Sends one byte, which Pekko takes from a node, and then waits for more. */
        boolean isShutOutOfTheClusterPort(int patienceMs) throws Exception {
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            store.setKeyEntry("own", keys.getPrivate(), new char[0], new Certificate[] {certificate});
            store.setCertificateEntry("node", nodesCertificate);
            KeyManagerFactory own = KeyManagerFactory.getInstance("SunX509");
            own.init(store, new char[0]);
            TrustManagerFactory trusted = TrustManagerFactory.getInstance("PKIX");
            trusted.init(store);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(own.getKeyManagers(), trusted.getTrustManagers(), null);
            try (Socket plain = connect(CLUSTER);
                    Socket socket = context.getSocketFactory().createSocket(plain, "node", 0, true)) {
                socket.getOutputStream().write(0);
                socket.setSoTimeout(patienceMs);
                return socket.getInputStream().read() < 0;
            } catch (SocketTimeoutException waiting) {
                return false;
            } catch (IOException closed) {
                return true;
            }
        }
    }

    private static Socket connect(int port) throws IOException {
        Socket socket = new Socket(InetAddress.getLoopbackAddress(), NODE.port(1) + port);
        socket.setSoTimeout((int) Waiting.TIMEOUT.toMillis());
        return socket;
    }

    @BeforeAll
    static void learnTheNodesCertificate() throws Exception {
        NODE.awaitLog("has joined the management plane");
        try (Socket link = connect(CONTROLLER)) {
            nodesCertificate = SelfSignedCertificate.parse(new Visitor()
                    .logIn(link, "node", "node-secret")
                    .orElseThrow()
                    .toByteArray());
        }
    }

    @Test
    void theClusterPortIsOpenToANodeOnlyWhileItIsLoggedIn() throws Exception {
        Visitor node = new Visitor();
        assertThat(node.isShutOutOfTheClusterPort(30_000)).isTrue();
        try (Socket link = connect(CONTROLLER)) {
            assertThat(node.logIn(link, "node", "node-secret")).isPresent();
            assertThat(node.isShutOutOfTheClusterPort(200)).isFalse();
        }
        eventually().until(() -> node.isShutOutOfTheClusterPort(200));
    }

    @Test
    void aClientsLoginAndAWrongPasswordGetNothingOnEitherPort() throws Exception {
        for (String user : new String[] {"ann", "node"}) {
            Visitor client = new Visitor();
            try (Socket link = connect(CONTROLLER)) {
                assertThat(client.logIn(link, user, "ann-secret")).isEmpty();
                assertThat(client.isShutOutOfTheClusterPort(30_000)).isTrue();
            }
        }
        NODE.awaitLog("from 127.0.0.1: 'ann' is no node");
        NODE.awaitLog("it has another password for 'node'");
    }

    @Test
    void aStrangerWhoSkipsTheLoginOrTlsGetsNothing() throws Exception {
        try (Socket link = connect(CONTROLLER);
                Socket pekko = connect(CLUSTER)) {
            link.getOutputStream().write(new byte[] {0, 0, 0, 4, 0x0a, 2, 0x0a, 0}); // A frame with a hello.
            DataInputStream answer = new DataInputStream(link.getInputStream());
            assertThat(PeerLogin.parseFrom(answer.readNBytes(answer.readInt()))).isEqualTo(LoginExchange.refusal());
            assertThat(answer.read()).isNegative();

            pekko.getOutputStream().write(new byte[] {'A', 'K', 'K', 'A', 1}); // Opens Pekko's control stream.
            // At most a TLS alert, and then the end.
            assertThat(pekko.getInputStream().readAllBytes()).hasSizeLessThanOrEqualTo(7);
        }
    }
}
