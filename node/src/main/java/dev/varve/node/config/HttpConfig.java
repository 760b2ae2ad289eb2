package dev.varve.node.config;

import java.util.Optional;
import java.util.OptionalInt;

/**
 * Where the console and the HTTP API listen.
 *
 * @param port empty if the file leaves it to the node
 */
public record HttpConfig(boolean enabled, String host, OptionalInt port) {
    public static final int USUAL_PORT = 9095;

    static HttpConfig read(NodeProperties file) {
        String host = file.text("http.host").orElse("127.0.0.1").replaceAll("^\\[|]$", "");
        if (!new Address(host, USUAL_PORT).isLoopback()) {
            throw ConfigException.badValue(
                    "http.host", host, "must be a loopback address, because the console has no login");
        }
        return new HttpConfig(file.flag("http.enable", true), host, file.port("http.port"));
    }

    /** Empty unless the file decides it. */
    public Optional<String> url() {
        return enabled && port.isPresent() ? Optional.of(urlAt(port.getAsInt())) : Optional.empty();
    }

    public String urlAt(int boundPort) {
        return "http://" + new Address(host, boundPort) + "/";
    }
}
