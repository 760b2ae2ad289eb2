package dev.varve.cli;

import dev.varve.cli.backup.BackupCommand;
import dev.varve.cli.backup.RestoreCommand;
import dev.varve.cli.bench.BenchCommand;
import dev.varve.cli.chaos.ChaosCommand;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.cluster.ClusterCommand;
import dev.varve.cli.dev.DevCommand;
import dev.varve.cli.fault.FaultCommand;
import dev.varve.cli.group.GroupCommand;
import dev.varve.cli.inspect.DiffCommand;
import dev.varve.cli.inspect.DumpCommand;
import dev.varve.cli.inspect.ExplainCommand;
import dev.varve.cli.inspect.HistoryCommand;
import dev.varve.cli.inspect.LocateCommand;
import dev.varve.cli.inspect.PlanCommand;
import dev.varve.cli.inspect.SegmentsCommand;
import dev.varve.cli.inspect.VerifyCommand;
import dev.varve.cli.mirror.MirrorCommand;
import dev.varve.cli.records.ConsumeCommand;
import dev.varve.cli.records.ProduceCommand;
import dev.varve.cli.server.ServerCommand;
import dev.varve.cli.topic.TopicCommand;
import dev.varve.cli.transaction.TransactionCommand;
import dev.varve.node.config.ConfigException;
import dev.varve.node.config.StartException;
import dev.varve.node.util.Text;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.common.KafkaException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/**
 * The entry point of {@code varve}. It exits with 0 on success, 1 on a failure, 2 on a usage error, and 3 if a command
 * finds a problem.
 */
@Command(
        name = "varve",
        description = "A distributed replicated log that speaks Kafka's protocol.",
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        versionProvider = Main.Version.class,
        footer = "%nExample: varve dev --demo")
public final class Main {
    private static final List<Class<?>> COMMANDS = List.of(
            DevCommand.class,
            ServerCommand.class,
            TopicCommand.class,
            ProduceCommand.class,
            ConsumeCommand.class,
            GroupCommand.class,
            TransactionCommand.class,
            ClusterCommand.class,
            MirrorCommand.class,
            BackupCommand.class,
            RestoreCommand.class,
            FaultCommand.class,
            ChaosCommand.class,
            BenchCommand.class,
            ExplainCommand.class,
            HistoryCommand.class,
            DiffCommand.class,
            SegmentsCommand.class,
            DumpCommand.class,
            LocateCommand.class,
            VerifyCommand.class,
            PlanCommand.class,
            CompletionCommand.class);

    private Main() {}

    public static void main(String[] arguments) {
        System.exit(run(arguments));
    }

    /** Returns the exit code. */
    public static int run(String[] arguments) {
        Locale.setDefault(Locale.ROOT); // Numbers read the same everywhere, as scripts expect.
        return commandLine(arguments.length == 0 ? "" : arguments[0]).execute(arguments);
    }

    /** Registers only the named command, if there is one, because building every command's options slows the start. */
    static CommandLine commandLine(String name) {
        List<Class<?>> named = COMMANDS.stream()
                .filter(command -> command.getAnnotation(Command.class).name().equals(name))
                .toList();
        CommandLine commandLine = new CommandLine(new Main());
        (named.isEmpty() ? COMMANDS : named).forEach(commandLine::addSubcommand);
        return commandLine
                .setExpandAtFiles(false)
                .setParameterExceptionHandler((error, typed) -> onUsageError(error))
                .setExecutionExceptionHandler((failure, command, parsed) -> onFailure(failure));
    }

    private static int onUsageError(CommandLine.ParameterException error) {
        CommandLine command = error.getCommandLine();
        PrintWriter errors = command.getErr();
        if (command.getParseResult().unmatched().isEmpty()
                && !command.getSubcommands().isEmpty()) {
            command.usage(errors);
        } else {
            errors.println("varve: " + Text.oneLine(String.valueOf(error.getMessage())));
            CommandLine.UnmatchedArgumentException.printSuggestions(error, errors);
            errors.println("See '" + command.getCommandSpec().qualifiedName() + " --help'.");
        }
        return CommandLine.ExitCode.USAGE;
    }

    private static int onFailure(Exception failure) throws Exception {
        Throwable cause = failure;
        while (cause.getCause() != null
                && (cause instanceof ExecutionException || cause.getClass() == KafkaException.class)) {
            cause = cause.getCause();
        }
        if (!(cause instanceof CommandException
                || cause instanceof ConfigException
                || cause instanceof StartException
                || cause instanceof KafkaException
                || cause instanceof IOException)) {
            throw failure; // A fault of Varve's own, whose trace is wanted.
        }
        String prefix = cause instanceof org.apache.kafka.common.errors.TimeoutException
                ? "the cluster did not answer in time: "
                : "";
        System.err.println("varve: " + prefix + Text.oneLine(Failures.describe(cause)));
        return CommandLine.ExitCode.SOFTWARE;
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {
                "varve "
                        + Objects.requireNonNullElse(
                                Main.class.getPackage().getImplementationVersion(), "(not packaged)")
            };
        }
    }
}
