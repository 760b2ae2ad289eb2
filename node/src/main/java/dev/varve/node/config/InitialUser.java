package dev.varve.node.config;

import java.util.Optional;
import org.apache.kafka.common.config.types.Password;

/** The SCRAM user that a new cluster begins with, like {@code kafka-storage.sh format --add-scram}. */
public record InitialUser(String name, Password password) {

    public static final String NAME = "sasl.scram.initial.username";

    private static final String PASSWORD = "sasl.scram.initial.password";

    static Optional<InitialUser> read(NodeProperties file) {
        Optional<String> name = file.text(NAME)
                .map(value -> ValueType.matching("[ -~]{1,1000}", "at most 1,000 ASCII characters")
                        .normalise(NAME, value));
        Optional<String> password = file.text(PASSWORD);
        if (name.isPresent() != password.isPresent()) {
            throw new ConfigException("set both %s and %s, or neither".formatted(NAME, PASSWORD));
        }
        return name.map(value -> new InitialUser(value, new Password(password.orElseThrow())));
    }
}
