package dev.varve.node.security;

import static java.util.Comparator.comparing;

import dev.varve.node.config.ConfigException;
import dev.varve.node.config.TlsSettings;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.SignatureException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;
import org.apache.kafka.common.security.ssl.SslPrincipalMapper;
import org.jspecify.annotations.Nullable;

/** One listener's key store and trust store at one time, loaded as Kafka loads them. The TLS itself is the JDK's. Immutable. */
public final class TlsKeys {

    private static final Map<String, String> SIGNATURES =
            Map.of("RSA", "SHA256withRSA", "EC", "SHA256withECDSA", "EdDSA", "EdDSA");

    private final DefaultSslEngineFactory engines = new DefaultSslEngineFactory();
    private final Map<String, Object> parsed;
    private final SslPrincipalMapper names;
    private final List<X509Certificate> chain;
    private final X509TrustManager trust;
    private final Set<X509Certificate> authorities;

    /** Throws {@link ConfigException}. */
    TlsKeys(TlsSettings settings) {
        try {
            parsed = new HashMap<>(new ConfigDef().withClientSslSupport().parse(settings.values()));
            parsed.put(TlsSettings.CLIENT_AUTH, settings.clientAuth());
            engines.configure(parsed);
            names = SslPrincipalMapper.fromRules(
                    settings.values().getOrDefault(TlsSettings.PRINCIPAL_RULES, "DEFAULT"));
            forServer(); // Fails on protocols and ciphers that the JDK does not know.
            chain = ownChainIn(engines.keystore());
            trust = (X509TrustManager) trustManagers().getTrustManagers()[0];
            authorities = Set.copyOf(List.of(trust.getAcceptedIssuers()));
        } catch (GeneralSecurityException | RuntimeException e) {
            StringJoiner reasons = new StringJoiner(": ");
            for (Throwable cause = e; cause != null; cause = cause.getCause()) {
                reasons.add(
                        cause.getCause() != null && cause.getCause().toString().equals(cause.getMessage())
                                ? "it failed"
                                : Failures.describe(cause));
            }
            throw new ConfigException(
                    "the listener %s cannot use its ssl settings: %s".formatted(settings.listener(), reasons));
        }
    }

    private List<X509Certificate> ownChainIn(KeyStore store) throws GeneralSecurityException {
        for (String alias : Collections.list(store.aliases())) {
            if (store.isKeyEntry(alias) && store.getCertificate(alias) instanceof X509Certificate certificate) {
                requireMatch((PrivateKey) store.getKey(alias, keyPassword()), certificate);
                return Stream.of(store.getCertificateChain(alias))
                        .map(X509Certificate.class::cast)
                        .toList();
            }
        }
        throw new GeneralSecurityException("the key store holds no private key");
    }

    /** Otherwise every handshake fails, with a message that names no cause. */
    private static void requireMatch(PrivateKey key, X509Certificate certificate) throws GeneralSecurityException {
        String algorithm = SIGNATURES.get(key.getAlgorithm());
        boolean matches = key.getAlgorithm().equals(certificate.getPublicKey().getAlgorithm());
        if (matches && algorithm != null) {
            Signature signature = Signature.getInstance(algorithm);
            signature.initSign(key);
            byte[] signed = signature.sign();
            signature.initVerify(certificate.getPublicKey());
            try {
                matches = signature.verify(signed);
            } catch (SignatureException ofAnotherSize) {
                matches = false;
            }
        }
        if (!matches) {
            throw new GeneralSecurityException("the private key is not that of its certificate");
        }
    }

    private char @Nullable [] keyPassword() {
        Object password = parsed.get("ssl.key.password") != null
                ? parsed.get("ssl.key.password")
                : parsed.get("ssl.keystore.password");
        return password instanceof Password secret ? secret.value().toCharArray() : null;
    }

    String ownPrincipal() {
        return principalNamed(certificate().getSubjectX500Principal().getName()).orElse("");
    }

    X509Certificate certificate() {
        return chain.get(0);
    }

    /** Of this node's certificate, those that it sends along, and the trusted one that signed them. */
    X509Certificate firstToExpire() {
        var issuer = chain.get(chain.size() - 1).getIssuerX500Principal();
        // A renewed authority may stand beside its old certificate.
        Optional<X509Certificate> root = authorities.stream()
                .filter(authority -> authority.getSubjectX500Principal().equals(issuer))
                .max(comparing(X509Certificate::getNotAfter));
        return Stream.concat(chain.stream(), root.stream())
                .min(comparing(X509Certificate::getNotAfter))
                .orElseThrow();
    }

    boolean trustsAllThat(TlsKeys other) {
        return authorities.containsAll(other.authorities);
    }

    boolean hasSameCertificatesAs(TlsKeys other) {
        return chain.equals(other.chain) && authorities.equals(other.authorities);
    }

    /** True for a peer that sent no certificate. */
    boolean trustsPeerOf(SSLSession session) {
        try {
            X509Certificate[] sent = Stream.of(session.getPeerCertificates())
                    .map(X509Certificate.class::cast)
                    .toArray(X509Certificate[]::new);
            trust.checkClientTrusted(sent, sent[0].getPublicKey().getAlgorithm());
            return true;
        } catch (SSLPeerUnverifiedException none) {
            return true;
        } catch (CertificateException e) {
            return false;
        }
    }

    public SSLEngine forServer() {
        return engines.createServerSslEngine("", -1);
    }

    public SSLEngine towards(String host, int port) {
        return engines.createClientSslEngine(
                host, port, String.valueOf(parsed.get("ssl.endpoint.identification.algorithm")));
    }

    /**
     * The peer's principal: anonymous if it sent no certificate, and empty if no mapping rule matches its certificate.
     */
    public Optional<String> principalOf(SSLSession session) {
        try {
            return principalNamed(session.getPeerPrincipal().getName());
        } catch (SSLPeerUnverifiedException none) {
            return Optional.of(Authorizer.ANONYMOUS);
        }
    }

    private Optional<String> principalNamed(String distinguishedName) {
        try {
            return Optional.of("User:" + names.getName(distinguishedName));
        } catch (IOException noRule) {
            return Optional.empty();
        }
    }

    public KeyManagerFactory keyManagers() throws GeneralSecurityException {
        KeyManagerFactory factory =
                KeyManagerFactory.getInstance(String.valueOf(parsed.get("ssl.keymanager.algorithm")));
        factory.init(engines.keystore(), keyPassword());
        return factory;
    }

    public TrustManagerFactory trustManagers() throws GeneralSecurityException {
        TrustManagerFactory factory =
                TrustManagerFactory.getInstance(String.valueOf(parsed.get("ssl.trustmanager.algorithm")));
        factory.init(engines.truststore());
        return factory;
    }
}
