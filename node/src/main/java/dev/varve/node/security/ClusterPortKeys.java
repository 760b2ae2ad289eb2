package dev.varve.node.security;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/**
 * Mutual TLS on {@code cluster.port} for nodes that know each other by SASL, which Pekko does not speak. Each node makes
 * a key at its start and keeps it in memory. Another node's certificate is trusted while a connection of the peer link,
 * whose login brought it, is open. Thread-safe.
 */
final class ClusterPortKeys {
    private static final String STRANGER = "its certificate is not that of a node which has logged in";

    private final ByteString own;
    private final SSLContext context;

    /** How many open connections vouch for each certificate. */
    private final Map<Certificate, Integer> trusted = new ConcurrentHashMap<>();

    ClusterPortKeys() {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
            generator.initialize(256);
            KeyPair keys = generator.generateKeyPair();
            Certificate certificate = SelfSignedCertificate.of(keys);
            own = ByteString.copyFrom(certificate.getEncoded());
            char[] noPassword = {};
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            store.setKeyEntry("node", keys.getPrivate(), noPassword, new Certificate[] {certificate});
            KeyManagerFactory managers = KeyManagerFactory.getInstance("SunX509");
            managers.init(store, noPassword);
            context = SSLContext.getInstance("TLSv1.3");
            context.init(managers.getKeyManagers(), new TrustManager[] {new LoggedInNodes()}, null);
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException("every JDK has TLS with EC keys", e);
        }
    }

    ByteString ownCertificate() {
        return own;
    }

    /** Returns what ends this trust. */
    Runnable trust(ByteString encoded) throws CertificateException {
        Certificate certificate = SelfSignedCertificate.parse(encoded.toByteArray());
        trusted.merge(certificate, 1, Integer::sum);
        return () -> trusted.computeIfPresent(certificate, (same, count) -> count == 1 ? null : count - 1);
    }

    SSLEngine engine(boolean dials) {
        SSLEngine engine = context.createSSLEngine();
        engine.setUseClientMode(dials);
        engine.setNeedClientAuth(true);
        engine.setEnabledProtocols(new String[] {"TLSv1.3"});
        return engine;
    }

    /** A resumed session skips the trust manager, so each is checked again. */
    Optional<Throwable> objectionTo(SSLSession session) {
        try {
            return trusted.containsKey(session.getPeerCertificates()[0])
                    ? Optional.empty()
                    : Optional.of(new SSLPeerUnverifiedException(STRANGER));
        } catch (SSLPeerUnverifiedException none) {
            return Optional.of(none);
        }
    }

    private final class LoggedInNodes implements X509TrustManager {
        @Override
        public void checkClientTrusted(X509Certificate[] chain, String keyType) throws CertificateException {
            if (!trusted.containsKey(chain[0])) {
                throw new CertificateException(STRANGER);
            }
        }

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String keyType) throws CertificateException {
            checkClientTrusted(chain, keyType);
        }

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
