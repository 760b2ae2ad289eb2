package dev.varve.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.JarURLConnection;
import java.net.URI;
import java.net.URL;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import java.util.zip.CRC32;

/** Varve's jars are resources in the kit's jar, where no class path sees them. This unpacks them, once for each build. */
final class BundledServer {
    private static final String FOLDER = "dev/varve/testkit/server/";
    private static final String JAR = "varve.jar";
    private static final String PREFIX = "testkit-";
    private static final Duration KEEP_UNUSED = Duration.ofDays(1);

    private BundledServer() {}

    /** Returns {@code varve.jar}, which has its dependencies beside it. */
    static Path unpack() throws IOException {
        URL bundled = BundledServer.class.getResource("/" + FOLDER + JAR);
        if (bundled == null) {
            throw new IOException("it holds no " + JAR + "; build it with 'mvn package'");
        }
        if (!(bundled.openConnection() instanceof JarURLConnection connection)) {
            return Path.of(URI.create(bundled.toString())); // The kit's classes are in a directory.
        }
        connection.setUseCaches(false);
        try (JarFile kit = connection.getJarFile()) {
            List<JarEntry> entries = kit.stream()
                    .filter(entry -> entry.getName().startsWith(FOLDER) && !entry.isDirectory())
                    .toList();
            CRC32 build = new CRC32();
            entries.forEach(entry -> build.update((entry.getName() + entry.getCrc()).getBytes(UTF_8)));
            Path home = cache().resolve(PREFIX + Long.toHexString(build.getValue()));
            if (!Files.exists(home)) {
                extract(kit, entries, home);
                deleteUnused(cache());
            }
            Files.setLastModifiedTime(home, FileTime.from(Instant.now()));
            return home.resolve(JAR);
        }
    }

    /** The user's own, because others could put code into a shared directory. */
    private static Path cache() {
        return Optional.ofNullable(System.getProperty("varve.testkit.cache"))
                .map(Path::of)
                .or(() -> Optional.ofNullable(System.getenv("XDG_CACHE_HOME"))
                        .filter(path -> !path.isEmpty())
                        .map(path -> Path.of(path, "varve")))
                .orElse(Path.of(System.getProperty("user.home"), ".cache", "varve"))
                .toAbsolutePath();
    }

    /** Renames the directory into place when it is whole, because several test JVMs may do this at once. */
    private static void extract(JarFile kit, List<JarEntry> entries, Path home) throws IOException {
        Path draft;
        try {
            draft = Files.createTempDirectory(Files.createDirectories(cache()), PREFIX);
        } catch (IOException e) {
            throw new IOException(cache() + " is not writable; name another directory with -Dvarve.testkit.cache", e);
        }
        for (JarEntry entry : entries) {
            Path file = draft.resolve(entry.getName().substring(FOLDER.length()));
            Files.createDirectories(requireNonNull(file.getParent()));
            try (InputStream bytes = kit.getInputStream(entry)) {
                Files.copy(bytes, file);
            }
        }
        try {
            Files.move(draft, home, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            deleteTree(draft);
            if (!Files.exists(home)) {
                throw e;
            }
        }
    }

    private static void deleteUnused(Path cache) {
        try (DirectoryStream<Path> builds = Files.newDirectoryStream(cache, PREFIX + "*")) {
            for (Path build : builds) {
                if (Files.getLastModifiedTime(build)
                        .toInstant()
                        .isBefore(Instant.now().minus(KEEP_UNUSED))) {
                    // Renamed first, so that a deletion which is cut short leaves nothing that looks usable.
                    deleteTree(Files.move(build, cache.resolve(PREFIX + UUID.randomUUID())));
                }
            }
        } catch (IOException | UncheckedIOException e) {
            System.err.println("varve: an earlier build could not be deleted from " + cache + ": " + e);
        }
    }

    private static void deleteTree(Path root) throws IOException {
        try (Stream<Path> paths = Files.walk(root)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }
}
