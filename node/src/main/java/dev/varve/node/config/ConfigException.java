package dev.varve.node.config;

import dev.varve.node.util.Text;

/** A setting cannot be used. The message is one line that names it and says why. */
public final class ConfigException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public ConfigException(String message) {
        super(message);
    }

    static ConfigException badValue(String name, String value, String expectation) {
        return new ConfigException("%s is %s, but %s".formatted(name, Text.quote(value), expectation));
    }
}
