package dev.varve.replication.replica.driver;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.varve.replication.raft.Effect;
import dev.varve.replication.replica.ReplicaInput;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Java 17 cannot check an {@code instanceof} chain against a sealed type, so this test does. */
class InputCoverageTest {
    @Test
    void everyInputIsHandled() {
        assertThat(casesIn(ReplicaDriver.class, RequestHandler.class)).containsAll(recordsOf(ReplicaInput.class));
    }

    @Test
    void everyEffectIsCarriedOut() {
        assertThat(casesIn(EffectRunner.class)).containsAll(recordsOf(Effect.class));
    }

    private static List<String> casesIn(Class<?>... handlers) {
        return new ClassFileImporter()
                .importClasses(handlers).stream()
                        .flatMap(handler -> handler.getCodeUnits().stream())
                        .flatMap(method -> method.getInstanceofChecks().stream())
                        .map(check -> check.getRawType().getName())
                        .toList();
    }

    private static List<String> recordsOf(Class<?> type) {
        return type.isSealed()
                ? Arrays.stream(type.getPermittedSubclasses())
                        .flatMap(subtype -> recordsOf(subtype).stream())
                        .toList()
                : List.of(type.getName());
    }
}
