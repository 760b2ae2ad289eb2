package dev.varve.testkit;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.support.AnnotationSupport;
import org.opentest4j.TestAbortedException;

/** Starts the cluster of {@link WithVarve} when a test first asks for it, and reports on it, heals it and closes it. */
final class VarveExtension implements ParameterResolver, AfterEachCallback, AfterAllCallback {

    /** Not AutoCloseable, so that every version of JUnit leaves the closing to this class. */
    private static final class Running {
        final VarveCluster cluster;
        volatile boolean testFailed;

        Running(VarveCluster cluster) {
            this.cluster = cluster;
        }

        void close() {
            if (testFailed) {
                cluster.closeAndKeepFiles();
            } else {
                cluster.close();
            }
        }
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == VarveCluster.class
                && ownerOf(context).isPresent();
    }

    @Override
    public VarveCluster resolveParameter(ParameterContext parameter, ExtensionContext context) {
        ExtensionContext owner = ownerOf(context).orElseThrow();
        return storeOf(owner)
                .getOrComputeIfAbsent(
                        Running.class, key -> start(annotationOn(owner).orElseThrow()), Running.class)
                .cluster;
    }

    @Override
    public void afterEach(ExtensionContext context) {
        finish(context);
    }

    @Override
    public void afterAll(ExtensionContext context) {
        finish(context);
    }

    private static void finish(ExtensionContext context) {
        ExtensionContext owner = ownerOf(context).orElse(null);
        Running running = owner == null ? null : storeOf(owner).get(Running.class, Running.class);
        if (running == null) {
            return;
        }
        boolean failed = context.getExecutionException()
                .filter(failure -> !(failure instanceof TestAbortedException))
                .isPresent();
        boolean shared = !context.equals(owner);
        try {
            // After a failure it lets dead and paused nodes tell their part.
            if (shared || failed) {
                running.cluster.heal();
            }
        } finally {
            if (failed) {
                running.testFailed = true;
                System.out.printf(
                        "The history of the Varve cluster, after %s failed:%n%n%s%nThe nodes' logs and data are kept in %s%n",
                        context.getDisplayName(), running.cluster.history(), running.cluster.directory());
            }
            if (!shared) {
                running.close();
            }
        }
    }

    private static Running start(WithVarve wanted) {
        Map<String, String> settings = new HashMap<>();
        for (String setting : wanted.settings()) {
            String[] parts = setting.split("=", 2);
            if (parts.length != 2) {
                throw new ExtensionConfigurationException(
                        "@WithVarve has the setting '" + setting + "', but each must be name=value");
            }
            settings.put(parts[0].strip(), parts[1].strip());
        }
        return new Running(VarveCluster.start(wanted.nodes(), settings));
    }

    /** The nearest method or class that has the annotation. */
    private static Optional<ExtensionContext> ownerOf(ExtensionContext context) {
        return annotationOn(context).isPresent()
                ? Optional.of(context)
                : context.getParent().flatMap(VarveExtension::ownerOf);
    }

    private static Optional<WithVarve> annotationOn(ExtensionContext context) {
        return AnnotationSupport.findAnnotation(context.getElement(), WithVarve.class);
    }

    /** A store also shows its parent's values, so each owner has a namespace of its own. */
    private static ExtensionContext.Store storeOf(ExtensionContext owner) {
        return owner.getStore(ExtensionContext.Namespace.create(VarveExtension.class, owner.getUniqueId()));
    }
}
