package dev.varve.storage.testing;

import java.util.logging.Level;
import java.util.logging.Logger;
import net.jqwik.api.lifecycle.AroundPropertyHook;
import net.jqwik.api.lifecycle.PropagationMode;
import net.jqwik.api.lifecycle.PropertyExecutionResult;
import net.jqwik.api.lifecycle.PropertyExecutor;
import net.jqwik.api.lifecycle.PropertyLifecycleContext;

/** Runs every jqwik property from {@link TestSeed}, unless it names a seed. jqwik finds it in META-INF/services. */
public final class PropertySeedHook implements AroundPropertyHook {
    /** jqwik notes how it generates through java.util.logging, which keeps only a weak reference to a logger. */
    private static final Logger JQWIK_LOG = Logger.getLogger("net.jqwik");

    static {
        JQWIK_LOG.setLevel(Level.WARNING);
    }

    @Override
    public PropagationMode propagateTo() {
        return PropagationMode.ALL_DESCENDANTS;
    }

    @Override
    public PropertyExecutionResult aroundProperty(PropertyLifecycleContext context, PropertyExecutor property) {
        String seed = context.attributes().seed().orElseGet(() -> Long.toString(TestSeed.get()));
        context.attributes().setSeed(seed);
        PropertyExecutionResult result = property.execute();
        return result.status() == PropertyExecutionResult.Status.FAILED
                ? result.mapToFailed(new AssertionError(
                        "the property failed; replay it with -Dvarve.seed=" + seed,
                        result.throwable().orElse(null)))
                : result;
    }
}
