package dev.varve.node.config;

import java.util.Locale;
import java.util.Optional;

/** {@code controller.tls.mode}: the steps by which a running cluster puts TLS between its nodes. Each works with the next. */
public enum TlsMode {
    /** Accepts both, and connects in plain text. */
    ALLOW,
    /** Accepts both, and connects with TLS. */
    PREFER,
    REQUIRE;

    static final String KEY = "controller.tls.mode";

    static TlsMode read(NodeProperties file, String listener, String protocol) {
        Optional<String> written = file.text(KEY)
                .map(value -> ValueType.oneOf("allow", "prefer", "require").normalise(KEY, value));
        if (written.isPresent() && !protocol.endsWith("SSL")) {
            throw new ConfigException(
                    "%s is set, but the listener %s is %s; map it to SSL or SASL_SSL in listener.security.protocol.map"
                            .formatted(KEY, listener, protocol));
        }
        return written.map(value -> valueOf(value.toUpperCase(Locale.ROOT))).orElse(REQUIRE);
    }
}
