package dev.varve.it.security;

import dev.varve.it.harness.Processes;
import java.io.ByteArrayInputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** Authorities and the certificates that they sign, made by openssl, in each of the forms that Kafka's settings take. */
record Certificates(Path directory) {
    static final String PASSWORD = "store-secret";

    /** Issues a certificate for 127.0.0.1. It is self-signed if the authority is null. */
    void issue(String name, @Nullable String authority) throws Exception {
        openssl(
                "req",
                "-x509",
                "-newkey",
                "ec",
                "-pkeyopt",
                "ec_paramgen_curve:P-256",
                "-nodes",
                "-days",
                "2",
                "-subj",
                "/CN=" + name,
                "-keyout",
                file(name, "key"),
                "-out",
                file(name, "crt"),
                authority == null
                        ? List.of()
                        : List.of(
                                "-CA",
                                file(authority, "crt"),
                                "-CAkey",
                                file(authority, "key"),
                                "-addext",
                                "basicConstraints=CA:FALSE",
                                "-addext",
                                "subjectAltName=IP:127.0.0.1"));
        Files.writeString(file(name, "pem"), Files.readString(file(name, "key")) + Files.readString(file(name, "crt")));
        openssl(
                "pkcs12",
                "-export",
                "-in",
                file(name, "pem"),
                "-passout",
                "pass:" + PASSWORD,
                "-out",
                file(name, "p12"));
        KeyStore pkcs12 = keys(name);
        KeyStore jks = KeyStore.getInstance("JKS");
        jks.load(null, null);
        String alias = pkcs12.aliases().nextElement();
        jks.setKeyEntry(
                name,
                pkcs12.getKey(alias, PASSWORD.toCharArray()),
                PASSWORD.toCharArray(),
                pkcs12.getCertificateChain(alias));
        try (OutputStream output = Files.newOutputStream(file(name, "jks"))) {
            jks.store(output, PASSWORD.toCharArray());
        }
    }

    Path file(String name, String suffix) {
        return directory.resolve(name + "." + suffix);
    }

    /** A client context that trusts the authority "ca", and presents this certificate, if any. */
    SSLContext context(@Nullable String name) throws Exception {
        return context(name, file("ca", "crt"));
    }

    /** The same, with the authorities in this PEM file. */
    SSLContext context(@Nullable String name, Path authorities) throws Exception {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        for (var certificate : CertificateFactory.getInstance("X.509")
                .generateCertificates(new ByteArrayInputStream(Files.readAllBytes(authorities)))) {
            store.setCertificateEntry("authority-" + store.size(), certificate);
        }
        KeyManagerFactory own = KeyManagerFactory.getInstance("SunX509");
        own.init(name == null ? null : keys(name), PASSWORD.toCharArray());
        TrustManagerFactory trusted = TrustManagerFactory.getInstance("PKIX");
        trusted.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(own.getKeyManagers(), trusted.getTrustManagers(), null);
        return context;
    }

    private KeyStore keys(String name) throws Exception {
        return KeyStore.getInstance(file(name, "p12").toFile(), PASSWORD.toCharArray());
    }

    private static void openssl(Object... arguments) {
        Processes.run(Processes.command(
                        Processes.installed("openssl"),
                        Stream.of(arguments)
                                .<Object>flatMap(
                                        each -> each instanceof List<?> several ? several.stream() : Stream.of(each))
                                .toArray()))
                .lines();
    }
}
