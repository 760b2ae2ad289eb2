package dev.varve.node.security;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.varve.node.config.ConfigException;
import dev.varve.node.config.Listener;
import dev.varve.node.config.ListenerSecurity;
import dev.varve.node.config.OAuthSettings;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.config.TlsMode;
import dev.varve.node.config.TlsSettings;
import dev.varve.node.util.Text;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What a node reads from files to authenticate: its TLS keys, its PLAIN users and its OAuth key sets. They are first loaded
 * before the node writes anything, so that a bad one fails the start cleanly. After that, one that cannot be used leaves
 * the one before it in force. Thread-safe.
 */
public final class Credentials {

    private static final Logger LOG = LoggerFactory.getLogger(Credentials.class);
    private static final Duration EXPIRY_WARNING = Duration.ofDays(14);

    /** The certificate on which one listener depends and that expires first. */
    public record Expiry(String listener, Instant notBefore, Instant notAfter) {
        /** A short-lived certificate is always near its end, so it must also be in its last quarter. */
        boolean isNear(Instant now) {
            Duration left = Duration.between(now, notAfter);
            return left.compareTo(EXPIRY_WARNING) < 0
                    && left.multipliedBy(4).compareTo(Duration.between(notBefore, notAfter)) < 0;
        }
    }

    private final ServerConfig config;
    private final TlsContexts tls;
    private final Map<OAuthSettings, TokenValidator> validators = new HashMap<>();

    /** By listener. Only their users and their login are ever newer than those of {@link #config}. */
    private final Map<String, ListenerSecurity> passwords = new ConcurrentHashMap<>();

    private volatile ServerConfig lastRead;
    private volatile List<String> problems = List.of();

    /** Throws {@link ConfigException}. */
    public Credentials(ServerConfig config) {
        this.config = config;
        lastRead = config;
        tls = TlsContexts.load(config);
        for (Listener listener : listenersOf(config)) {
            passwords.put(listener.name(), listener.protection());
            Optional.ofNullable(listener.protection().oauth())
                    .ifPresent(oauth -> validators.computeIfAbsent(oauth, TokenValidator::new));
        }
    }

    public TlsContexts tls() {
        return tls;
    }

    /** The listener's settings, with its latest users. */
    ListenerSecurity of(Listener listener) {
        return requireNonNull(passwords.get(listener.name()));
    }

    TokenValidator validatorOf(OAuthSettings settings) {
        return requireNonNull(validators.get(settings));
    }

    public Collection<TokenValidator> validators() {
        return validators.values();
    }

    boolean isEmpty() {
        return tls.all().findAny().isEmpty()
                && passwords.values().stream()
                        .allMatch(listener -> listener.mechanisms().isEmpty());
    }

    /** Those whose change calls for {@link #reload}. */
    Set<Path> files() {
        return Stream.concat(
                        lastRead.source().files(),
                        tls.all().flatMap(each -> storesFor(each).files()))
                .collect(toSet());
    }

    /** Returns whether everything could be used. */
    synchronized boolean reload() {
        List<String> found = new ArrayList<>();
        try {
            lastRead = config.source().readAgain();
            listenersOf(config).forEach(this::reloadUsers);
        } catch (ConfigException e) {
            found.add("keeps its old users, because " + e.getMessage());
        }
        tls.all().forEach(each -> {
            try {
                reloadKeys(each);
            } catch (ConfigException e) {
                found.add("keeps its old keys, because " + e.getMessage());
            }
        });
        found.stream()
                .filter(problem -> !problems.contains(problem))
                .forEach(problem -> LOG.error("node {} {}", config.nodeId(), Text.oneLine(problem)));
        problems = List.copyOf(found);
        return found.isEmpty();
    }

    private void reloadUsers(Listener listener) {
        ListenerSecurity before = of(listener);
        // A file that has been prepared for a restart may give the listener another protocol.
        latest(listener.name())
                .filter(after ->
                        after.plainUsers().isEmpty() == before.plainUsers().isEmpty() || after.login() != null)
                .filter(after -> (after.login() == null) == (before.login() == null))
                .filter(after -> !after.plainUsers().equals(before.plainUsers())
                        || !Objects.equals(after.login(), before.login()))
                .ifPresent(after -> {
                    passwords.put(listener.name(), after);
                    LOG.info(
                            "the listener {} has read its users again, and has {}",
                            listener.name(),
                            after.plainUsers().size());
                });
    }

    private void reloadKeys(Tls listener) {
        TlsSettings settings = listener.settings().withStoresOf(storesFor(listener));
        TlsKeys keys = new TlsKeys(settings);
        if (keys.hasSameCertificatesAs(listener.keys())) {
            listener.replace(settings, listener.keys());
            return;
        }
        KeyReplacement replacement = new KeyReplacement(listener.keys(), keys);
        replacement.requireValidNow(settings.listener());
        if (tls.ofPeers().filter(listener::equals).isPresent()) {
            replacement.requireAcceptedByNodes(config.peerListener(), config.access());
        }
        listener.replace(settings, keys);
        LOG.info(
                "the listener {} has read its keys again; its certificate is valid until {}",
                settings.listener(),
                keys.certificate().getNotAfter().toInstant());
    }

    private TlsSettings storesFor(Tls listener) {
        Optional<TlsSettings> written = tls.ofHttp().filter(listener::equals).isPresent()
                ? Optional.ofNullable(lastRead.http().tls())
                : latest(listener.settings().listener()).map(ListenerSecurity::tls);
        return written.orElse(listener.settings());
    }

    private Optional<ListenerSecurity> latest(String name) {
        return listenersOf(lastRead).stream()
                .filter(listener -> listener.name().equals(name))
                .map(Listener::protection)
                .findFirst();
    }

    private static List<Listener> listenersOf(ServerConfig config) {
        return Stream.concat(config.clientListeners().stream(), Stream.of(config.peerListener()))
                .toList();
    }

    public List<Expiry> expiries() {
        return tls.all()
                .map(each -> {
                    X509Certificate first = each.keys().firstToExpire();
                    return new Expiry(
                            each.settings().listener(),
                            first.getNotBefore().toInstant(),
                            first.getNotAfter().toInstant());
                })
                .toList();
    }

    /** The files and key sets that cannot be used now. Each text follows "node N". */
    public List<String> problems() {
        return Stream.concat(
                        problems.stream(), validators().stream().flatMap(validator -> validator.problem().stream()))
                .map(Text::oneLine)
                .toList();
    }

    /** The problems, and what else an operator should see to. */
    public List<String> warnings() {
        List<String> warnings = new ArrayList<>(problems());
        Instant now = Instant.now();
        for (Expiry expiry : expiries()) {
            if (expiry.isNear(now)) {
                warnings.add("depends on a certificate for the listener %s that %s at %s"
                        .formatted(
                                expiry.listener(),
                                expiry.notAfter().isAfter(now) ? "expires" : "expired",
                                expiry.notAfter()));
            }
        }
        if (config.peerListener().protection().tlsMode() != TlsMode.REQUIRE) {
            warnings.add("accepts plain text from other nodes, until you remove controller.tls.mode");
        }
        return warnings;
    }
}
