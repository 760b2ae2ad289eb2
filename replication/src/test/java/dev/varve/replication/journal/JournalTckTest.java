package dev.varve.replication.journal;

import com.typesafe.config.ConfigFactory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;
import org.apache.pekko.persistence.CapabilityFlag;
import org.apache.pekko.persistence.japi.journal.JavaJournalSpec;
import org.junit.runner.RunWith;
import org.scalatestplus.junit.JUnitRunner;

/** Pekko's own test suite for journals. */
@RunWith(JUnitRunner.class)
public class JournalTckTest extends JavaJournalSpec {
    private Path directory;
    private SoloPartition partition;

    public JournalTckTest() {
        super(ConfigFactory.parseString("""
                pekko.persistence.journal.plugin = "varve.journal"
                pekko.test.single-expect-default = 30s
                """));
    }

    @Override
    public void beforeAll() {
        try {
            directory = Files.createTempDirectory("varve-tck");
            partition = new SoloPartition(directory);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        JournalBinding.bind(system(), partition.journal);
        super.beforeAll();
    }

    @Override
    public void afterAll() {
        super.afterAll();
        try {
            partition.close();
            try (Stream<Path> files = Files.walk(directory)) {
                files.sorted(Comparator.reverseOrder())
                        .forEach(file -> file.toFile().delete());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The plugin never rejects a write; it fails it. */
    @Override
    public CapabilityFlag supportsRejectingNonSerializableObjects() {
        return CapabilityFlag.off();
    }

    @Override
    public CapabilityFlag supportsMetadata() {
        return CapabilityFlag.on();
    }
}
