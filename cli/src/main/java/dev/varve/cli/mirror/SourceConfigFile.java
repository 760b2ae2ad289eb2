package dev.varve.cli.mirror;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.node.mirror.source.SourceSettings;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Base64;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads {@code --from-config}. The nodes cannot read the files that it names, so their keys are put inline as PEM. */
final class SourceConfigFile {

    private SourceConfigFile() {}

    /** Settings that are not for security are left out. */
    static Map<String, String> read(Path file) {
        Map<String, String> given = ClusterOptions.readClientSettings(file);
        Map<String, String> settings = new HashMap<>(given);
        try {
            inlineTrustStore(given, settings);
            inlineKeyStore(given, settings);
        } catch (IOException | GeneralSecurityException e) {
            throw new CommandException(
                    "the ssl settings of %s cannot be used: %s".formatted(file, Failures.describe(e)));
        }
        settings.keySet().retainAll(SourceSettings.ALLOWED);
        return settings;
    }

    private static void inlineTrustStore(Map<String, String> given, Map<String, String> settings)
            throws IOException, GeneralSecurityException {
        String location = given.get("ssl.truststore.location");
        if (location == null) {
            return;
        }
        settings.put("ssl.truststore.type", "PEM");
        if ("PEM".equals(given.get("ssl.truststore.type"))) {
            settings.put("ssl.truststore.certificates", Files.readString(Path.of(location), ISO_8859_1));
            return;
        }
        KeyStore store = load(location, given.get("ssl.truststore.password"));
        StringBuilder certificates = new StringBuilder();
        for (String alias : Collections.list(store.aliases())) {
            certificates.append(pem("CERTIFICATE", store.getCertificate(alias).getEncoded()));
        }
        if (certificates.isEmpty()) {
            throw new GeneralSecurityException(location + " shows no certificate; is ssl.truststore.password set?");
        }
        settings.put("ssl.truststore.certificates", certificates.toString());
    }

    private static void inlineKeyStore(Map<String, String> given, Map<String, String> settings)
            throws IOException, GeneralSecurityException {
        String location = given.get("ssl.keystore.location");
        if (location == null) {
            return;
        }
        settings.put("ssl.keystore.type", "PEM");
        if ("PEM".equals(given.get("ssl.keystore.type"))) {
            String keyAndChain = Files.readString(Path.of(location), ISO_8859_1);
            settings.put("ssl.keystore.key", keyAndChain);
            settings.put("ssl.keystore.certificate.chain", keyAndChain);
            return;
        }
        String password = given.getOrDefault("ssl.keystore.password", "");
        KeyStore store = load(location, password);
        for (String alias : Collections.list(store.aliases())) {
            if (store.isKeyEntry(alias)) {
                StringBuilder chain = new StringBuilder();
                for (java.security.cert.Certificate certificate : store.getCertificateChain(alias)) {
                    chain.append(pem("CERTIFICATE", certificate.getEncoded()));
                }
                settings.put("ssl.keystore.certificate.chain", chain.toString());
                settings.put(
                        "ssl.keystore.key",
                        pem(
                                "PRIVATE KEY",
                                store.getKey(
                                                alias,
                                                given.getOrDefault("ssl.key.password", password)
                                                        .toCharArray())
                                        .getEncoded()));
                settings.remove("ssl.key.password");
                return;
            }
        }
        throw new GeneralSecurityException(location + " holds no private key");
    }

    private static KeyStore load(String location, @Nullable String password)
            throws IOException, GeneralSecurityException {
        return KeyStore.getInstance(
                Path.of(location).toRealPath().toFile(), password == null ? null : password.toCharArray());
    }

    private static String pem(String label, byte[] encoded) {
        return "-----BEGIN " + label + "-----\n" + Base64.getMimeEncoder().encodeToString(encoded) + "\n-----END "
                + label + "-----\n";
    }
}
