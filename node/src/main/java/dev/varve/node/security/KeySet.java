package dev.varve.node.security;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.varve.node.config.ConfigException;
import dev.varve.node.config.OAuthSettings;
import dev.varve.node.config.PropertiesFile;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.replication.Failures;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.nio.file.Path;
import java.security.Key;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;
import org.jose4j.http.Get;
import org.jose4j.jwk.JsonWebKey;
import org.jose4j.jwk.JsonWebKeySet;
import org.jose4j.jwk.PublicJsonWebKey;
import org.jose4j.lang.JoseException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An issuer's public keys. It keeps the last good ones while their source fails. Thread-safe. */
final class KeySet {

    private static final Logger LOG = LoggerFactory.getLogger(KeySet.class);

    /** Anybody can send a token with an unknown key id, so this bounds what the node asks of the issuer. */
    private static final long MIN_INTERVAL_MS = 2000;

    private static final long RETRY_MS = 10_000;
    private static final int TIMEOUT_MS = 5000;
    private static final int MAX_BYTES = 1 << 20;

    private final OAuthSettings settings;

    /** Its thread ends when it is idle, so it needs no closing. */
    private final ScheduledThreadPoolExecutor reader =
            new ScheduledThreadPoolExecutor(1, new DefaultThreadFactory("varve-key-set", true));

    private volatile List<JsonWebKey> keys = List.of();
    private volatile @Nullable String problem;
    private String text = "";
    private CompletableFuture<Void> refresh = completedFuture(null);
    private long readAtMs = nowMs() - RETRY_MS;

    /** Throws {@link ConfigException} for a bad file. A server that is down must not keep the node from starting. */
    KeySet(OAuthSettings settings) {
        this.settings = settings;
        reader.setKeepAliveTime(RETRY_MS, MILLISECONDS);
        reader.allowCoreThreadTimeOut(true);
        try {
            if (settings.isFile()) {
                load();
            } else {
                var unused = client();
            }
        } catch (IOException e) {
            throw new ConfigException(
                    "the key set of %s cannot be used: %s".formatted(OAuthSettings.KEY_SET, e.getMessage()));
        }
    }

    List<JsonWebKey> keys() {
        return keys;
    }

    boolean contains(Key key) {
        return keys.stream().anyMatch(each -> each.getKey().equals(key));
    }

    /** Why the last attempt to read it failed. */
    Optional<String> problem() {
        return Optional.ofNullable(problem);
    }

    synchronized void refreshIfDue() {
        long intervalMs = settings.isFile()
                ? MIN_INTERVAL_MS
                : problem != null || keys.isEmpty() ? Math.min(RETRY_MS, settings.refreshMs()) : settings.refreshMs();
        if (nowMs() - readAtMs >= intervalMs) {
            var unused = refresh();
        }
    }

    /** Completes after the next attempt, which all callers share. */
    synchronized CompletableFuture<Void> refresh() {
        if (refresh.isDone()) {
            long delayMs = Math.max(0, readAtMs + MIN_INTERVAL_MS - nowMs());
            readAtMs = nowMs() + delayMs;
            refresh = CompletableFuture.runAsync(this::loadOrReport, job -> {
                var unused = reader.schedule(job, delayMs, MILLISECONDS);
            });
        }
        return refresh;
    }

    private void loadOrReport() {
        try {
            load();
            problem = null;
        } catch (IOException e) {
            String found = "%s, because the key set %s cannot be used: %s"
                    .formatted(
                            keys.isEmpty() ? "can check no tokens" : "keeps its old signing keys",
                            settings.keySet(),
                            e.getMessage());
            if (!found.equals(problem)) {
                LOG.error("the node {}", Text.oneLine(found));
            }
            problem = found;
        }
    }

    private void load() throws IOException {
        String read = read();
        if (!read.equals(text) || keys.isEmpty()) {
            keys = parse(read);
            text = read;
            if (keys.isEmpty()) {
                throw new IOException("it holds no public key"); // The old keys are withdrawn all the same.
            }
            LOG.info("the key set {} has {}", settings.keySet(), HumanFormat.count(keys.size(), "key"));
        }
    }

    private String read() throws IOException {
        try {
            return settings.isFile()
                    ? PropertiesFile.textOf(Path.of(settings.keySet()))
                    : String.valueOf(client().get(settings.keySet().toString()).getBody());
        } catch (IOException | ConfigException e) {
            throw new IOException(Failures.describe(e), e);
        }
    }

    /** Shared secrets are left out: whoever can read the set could sign with them. */
    static List<JsonWebKey> parse(String json) throws IOException {
        try {
            return new JsonWebKeySet(json)
                    .getJsonWebKeys().stream()
                            .filter(PublicJsonWebKey.class::isInstance)
                            .toList();

        } catch (JoseException | RuntimeException | StackOverflowError e) {
            // The parser's message may quote a private key.
            throw new IOException("it is not a JSON object of the form {\"keys\": [...]}");
        }
    }

    /** A new one each time, so that a changed trust store counts. */
    private Get client() throws IOException {
        Get client = new Get();
        client.setConnectTimeout(TIMEOUT_MS);
        client.setReadTimeout(TIMEOUT_MS);
        client.setRetries(0);
        client.setResponseBodySizeLimit(MAX_BYTES);
        if (!settings.trust().isEmpty()) {
            Map<String, String> options = new HashMap<>();
            settings.trust().forEach((name, value) -> options.put(name, value.value()));
            try (DefaultSslEngineFactory stores = new DefaultSslEngineFactory()) {
                stores.configure(new ConfigDef().withClientSslSupport().parse(options));
                client.setSslSocketFactory(stores.sslContext().getSocketFactory());
            } catch (RuntimeException e) {
                throw new IOException("its trust store cannot be loaded: " + Failures.describe(e), e);
            }
        }
        return client;
    }

    private static long nowMs() {
        return NANOSECONDS.toMillis(System.nanoTime());
    }
}
