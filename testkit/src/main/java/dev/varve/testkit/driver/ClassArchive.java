package dev.varve.testkit.driver;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * The class data sharing archive, from which a node starts about twice as fast. It fits one JVM and one jar, so it cannot
 * be shipped, and is made after the first start.
 */
record ClassArchive(Path jar) {
    /** A shell renames the archive when it is whole, because the tests may have ended by then. */
    private static final String DUMP = """
nice "$1" -Xshare:dump -XX:+UseSerialGC -XX:SharedClassListFile=varve.classlist -XX:SharedArchiveFile="$3.part" -cp "$2" &&
  mv "$3.part" "$3"
""";

    /** None until the archive is there. */
    List<String> flags() {
        return Files.exists(file()) ? List.of("-XX:SharedArchiveFile=" + file(), "-Xlog:cds*=off") : List.of();
    }

    /** Its log is the lock, so there is one attempt. */
    void makeInBackground() {
        if (!Boolean.parseBoolean(System.getProperty("varve.testkit.archive", "true"))
                || !Files.exists(jar.resolveSibling("varve.classlist"))) {
            return;
        }
        try {
            Path log = Files.createFile(Path.of(file() + ".log"));
            String java =
                    Path.of(System.getProperty("java.home"), "bin", "java").toString();
            new ProcessBuilder("sh", "-c", DUMP, "sh", java, jar.toString(), file().toString())
                    .directory(jar.resolveSibling(".").toFile())
                    .redirectErrorStream(true)
                    .redirectOutput(log.toFile())
                    .start();
        } catch (FileAlreadyExistsException attempted) {
            // An earlier cluster has seen to it.
        } catch (IOException e) {
            System.err.println("varve: nodes will start more slowly, without a class archive: " + e.getMessage());
        }
    }

    private Path file() {
        String jvm = System.getProperty("java.home") + " " + System.getProperty("java.vm.version");
        return jar.resolveSibling("varve-" + Integer.toHexString(jvm.hashCode()) + ".jsa");
    }
}
