package dev.varve.it.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.cli.Main;
import dev.varve.node.testing.ThreadStreams;
import dev.varve.node.testing.Waiting;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.apache.kafka.common.utils.internals.Exit;

/** Runs Varve's commands and Kafka's tools in this JVM, because starting another costs more than most tests do. */
public final class Commands {
    /** These need a process, because they handle signals. */
    private static final Set<String> NEED_A_PROCESS = Set.of("consume", "dev", "chaos");

    private static final InheritableThreadLocal<KafkaToolRun> KAFKA_TOOL = new InheritableThreadLocal<>();

    static {
        Exit.setExitProcedure(Commands::onExit);
        Exit.setHaltProcedure(Commands::onExit);
        Exit.setShutdownHookAdder(
                (name, hook) -> Optional.ofNullable(KAFKA_TOOL.get()).ifPresent(run -> run.shutdownHooks.add(hook)));
    }

    private Commands() {}

    public static Processes.Result varve(Object... arguments) {
        return varveWithInput("", arguments);
    }

    public static Processes.Result varveWithInput(String input, Object... arguments) {
        String[] words = words(arguments);
        return NEED_A_PROCESS.contains(words[0])
                ? Processes.run(Processes.varve(arguments), input)
                : capture(input, () -> Main.run(words));
    }

    /** The name is that of a class below {@code org.apache.kafka.tools}. */
    public static Processes.Result kafkaTool(String name, Object... arguments) {
        return kafkaToolWithInput("", name, arguments);
    }

    public static Processes.Result kafkaToolWithInput(String input, String name, Object... arguments) {
        return capture(input, () -> new KafkaToolRun().run(name, words(arguments)));
    }

    private static String[] words(Object... arguments) {
        return Stream.of(arguments).map(String::valueOf).toArray(String[]::new);
    }

    private static Processes.Result capture(String input, Callable<Integer> command) {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        ByteArrayOutputStream errors = new ByteArrayOutputStream();
        int status = new ThreadStreams(new ByteArrayInputStream(input.getBytes(UTF_8)), output, errors)
                .start(command)
                .orTimeout(3 * Waiting.TIMEOUT.toSeconds(), SECONDS)
                .join();
        return new Processes.Result(status, output.toString(UTF_8), errors.toString(UTF_8));
    }

    private static void onExit(int status, String message) {
        Optional.ofNullable(KAFKA_TOOL.get()).ifPresent(run -> run.status.complete(status));
        throw new ExitCalled(status);
    }

    /** Unwinds a tool that would have ended its JVM. */
    private static final class ExitCalled extends Error {
        ExitCalled(int status) {
            super("exit " + status);
        }
    }

    private static final class KafkaToolRun {
        /** The first exit counts. A tool that catches {@link ExitCalled} exits again, with a failure. */
        final CompletableFuture<Integer> status = new CompletableFuture<>();

        final List<Runnable> shutdownHooks = new CopyOnWriteArrayList<>();

        int run(String name, String[] arguments) throws ReflectiveOperationException {
            KAFKA_TOOL.set(this);
            Method main = Class.forName("org.apache.kafka.tools." + name).getMethod("main", String[].class);
            try {
                main.invoke(null, (Object) arguments);
            } catch (InvocationTargetException e) {
                if (!status.isDone()) {
                    throw e;
                }
            }
            shutdownHooks.forEach(Runnable::run);
            return status.getNow(0);
        }
    }
}
