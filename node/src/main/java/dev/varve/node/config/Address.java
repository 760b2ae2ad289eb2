package dev.varve.node.config;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A host and a port. The host is empty for "every interface". */
public record Address(String host, int port) {
    /** The system picks a free port when it is bound. A file cannot ask for this. */
    public static final int ANY_PORT = 0;

    private static final Pattern FORM = Pattern.compile("(?:\\[([0-9a-fA-F:.%\\w]+)]|([\\w.-]*)):([0-9]{1,5})");

    /** Reads {@code host:port} or {@code [v6]:port}. */
    public static Optional<Address> parse(String text) {
        Matcher parts = FORM.matcher(text);
        if (!parts.matches()) {
            return Optional.empty();
        }
        Address address =
                new Address(parts.group(1) != null ? parts.group(1) : parts.group(2), Integer.parseInt(parts.group(3)));
        return address.port >= 1 && address.port <= 65_535 ? Optional.of(address) : Optional.empty();
    }

    public boolean isWildcard() {
        return host.isEmpty() || host.equals("0.0.0.0") || host.equals("::");
    }

    /** Whether the two cannot both be bound. */
    boolean overlaps(Address other) {
        return port == other.port
                && port != ANY_PORT
                && (isWildcard() || other.isWildcard() || host.equals(other.host));
    }

    /** False for a name that does not resolve. */
    public boolean isLoopback() {
        InetAddress resolved = resolve().getAddress();
        return resolved != null && resolved.isLoopbackAddress();
    }

    public InetSocketAddress resolve() {
        return host.isEmpty() ? new InetSocketAddress(port) : new InetSocketAddress(host, port);
    }

    @Override
    public String toString() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
