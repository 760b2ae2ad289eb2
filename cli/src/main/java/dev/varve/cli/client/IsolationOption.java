package dev.varve.cli.client;

import dev.varve.node.util.Text;
import java.util.Arrays;
import java.util.Optional;
import org.apache.kafka.common.IsolationLevel;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** The option {@code --isolation-level}, with the values of the consumer's {@code isolation.level}. */
public final class IsolationOption {
    @Option(
            names = "--isolation-level",
            paramLabel = "LEVEL",
            converter = Parser.class,
            description =
                    "With read_committed, leave out aborted transactions and stop at open ones (default: read_uncommitted).")
    private @Nullable IsolationLevel level;

    /** Empty if the option was not given, so that a client's settings file can decide. */
    public Optional<IsolationLevel> given() {
        return Optional.ofNullable(level);
    }

    public boolean isReadCommitted() {
        return level == IsolationLevel.READ_COMMITTED;
    }

    static final class Parser implements CommandLine.ITypeConverter<IsolationLevel> {
        @Override
        public IsolationLevel convert(String text) {
            return Arrays.stream(IsolationLevel.values())
                    .filter(each -> each.name().equalsIgnoreCase(text))
                    .findFirst()
                    .orElseThrow(() -> new CommandLine.TypeConversionException(
                            Text.quote(text) + " is neither read_committed nor read_uncommitted"));
        }
    }
}
