package dev.varve.node.config;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The {@code http.*} settings, for the console and the HTTP API.
 *
 * @param port empty if the node may pick a free one, which is allowed only on loopback
 * @param names the host names that a request may use; links use the first
 * @param admitsAnonymous whether requests need no login
 */
public record HttpConfig(
        boolean enabled,
        String host,
        OptionalInt port,
        @Nullable TlsSettings tls,
        List<String> names,
        boolean admitsAnonymous) {
    public static final int USUAL_PORT = 9095;

    static HttpConfig read(NodeProperties file, ListenerConfig network) {
        // A dedicated controller goes by the one listener that it has.
        List<Listener> clients =
                network.clientListeners().isEmpty() ? List.of(network.peerListener()) : network.clientListeners();
        String host = file.text("http.host").orElse("127.0.0.1").replaceAll("^\\[|]$", "");
        boolean enabled = file.flag("http.enable", true);
        TlsSettings tls =
                file.flag("http.tls", false) ? TlsSettings.checked("HTTP", TlsSettings.read(file, "HTTP")) : null;
        Address address = new Address(host, USUAL_PORT);
        List<String> names = Stream.of(
                        address.isWildcard() ? Stream.<String>of() : Stream.of(host),
                        file.list("http.allowed.hosts").stream(),
                        clients.stream().map(listener -> listener.advertised().host()))
                .flatMap(some -> some)
                .map(name -> name.toLowerCase(Locale.ROOT))
                .distinct()
                .toList();
        // If every client listener needs a login, so does HTTP, even on loopback.
        boolean anonymous = address.isLoopback()
                && clients.stream().anyMatch(listener -> listener.protection().admitsAnonymous());
        return new HttpConfig(enabled, host, file.port("http.port", host, USUAL_PORT), tls, names, anonymous);
    }

    boolean isLoopback() {
        return new Address(host, USUAL_PORT).isLoopback();
    }

    /** Empty if HTTP is off, or the node picks the port. */
    public Optional<String> url() {
        return enabled && port.isPresent() ? Optional.of(urlAt(port.getAsInt())) : Optional.empty();
    }

    public String urlAt(int boundPort) {
        return (tls == null ? "http://" : "https://") + new Address(names.get(0), boundPort) + "/";
    }
}
