package dev.varve.replication.planted;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Runs tests in the order given, and ends the JVM at the first failure. The first argument is the file in which it
 * then names that test. The others are classes or {@code Class#method(parameter types)}.
 */
public final class FailFastRunner implements TestExecutionListener {
    private final Path report;

    private FailFastRunner(Path report) {
        this.report = report;
    }

    public static void main(String[] arguments) {
        Launcher launcher = LauncherFactory.create();
        for (String test : List.of(arguments).subList(1, arguments.length)) {
            launcher.execute(
                    LauncherDiscoveryRequestBuilder.request()
                            .selectors(
                                    test.contains("#")
                                            ? DiscoverySelectors.selectMethod(test)
                                            : DiscoverySelectors.selectClass(test))
                            .build(),
                    new FailFastRunner(Path.of(arguments[0])));
        }
        System.exit(0);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        if (result.getStatus() != TestExecutionResult.Status.FAILED) {
            return;
        }
        result.getThrowable().ifPresent(Throwable::printStackTrace);
        if (test.getSource().orElse(null) instanceof MethodSource method) {
            try {
                Files.writeString(
                        report,
                        "%s#%s(%s)"
                                .formatted(
                                        method.getClassName(),
                                        method.getMethodName(),
                                        method.getMethodParameterTypes()));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        Runtime.getRuntime().halt(1);
    }
}
