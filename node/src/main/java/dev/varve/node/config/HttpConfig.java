package dev.varve.node.config;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where the console and the HTTP API listen.
 *
 * @param port empty if the node may choose, which it may only on loopback
 * @param names those under which browsers may ask for it, the one to link to first
 * @param admitsAnonymous whether a request needs no login
 */
public record HttpConfig(
        boolean enabled,
        String host,
        OptionalInt port,
        @Nullable TlsSettings tls,
        List<String> names,
        boolean admitsAnonymous) {
    public static final int USUAL_PORT = 9095;

    static HttpConfig read(NodeProperties file, List<Listener> clients) {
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
        // Where every client must say who it is, being on the node's machine is not enough either.
        boolean anonymous = address.isLoopback()
                && clients.stream().anyMatch(listener -> listener.protection().admitsAnonymous());
        return new HttpConfig(enabled, host, file.port("http.port", host, USUAL_PORT), tls, names, anonymous);
    }

    boolean isLoopback() {
        return new Address(host, USUAL_PORT).isLoopback();
    }

    /** Empty unless the file decides it. */
    public Optional<String> url() {
        return enabled && port.isPresent() ? Optional.of(urlAt(port.getAsInt())) : Optional.empty();
    }

    public String urlAt(int boundPort) {
        return (tls == null ? "http://" : "https://") + new Address(names.get(0), boundPort) + "/";
    }
}
