package dev.varve.testkit;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Loads the kit's driver together with Varve's jars. It shares only the JDK and this package with the application, so
 * neither sees the other's libraries.
 */
final class DriverLoader extends URLClassLoader {
    private static final String API = DriverLoader.class.getPackageName() + ".";
    private static final String DRIVER = API + "driver.";

    private static @Nullable DriverLoader shared;

    private final Path serverJar;

    private DriverLoader(Path serverJar) throws IOException {
        // The jar's manifest names the others.
        super("varve-testkit", new URL[] {serverJar.toUri().toURL()}, ClassLoader.getPlatformClassLoader());
        this.serverJar = serverJar;
    }

    static VarveCluster start(int nodes, Map<String, String> settings) {
        Thread thread = Thread.currentThread();
        ClassLoader application = thread.getContextClassLoader();
        try {
            DriverLoader loader = shared();
            thread.setContextClassLoader(loader); // Libraries find their settings and plug-ins through it.
            return (VarveCluster) loader.loadClass(DRIVER + "ProcessCluster")
                    .getMethod("start", Path.class, int.class, Map.class)
                    .invoke(null, loader.serverJar, nodes, settings);
        } catch (InvocationTargetException e) {
            throw e.getCause() instanceof VarveException refusal
                    ? refusal
                    : new VarveException("the cluster did not start: " + e.getCause(), e);
        } catch (IOException | ReflectiveOperationException e) {
            throw new VarveException("Varve cannot be unpacked from the kit's jar: " + e, e);
        } finally {
            thread.setContextClassLoader(application);
        }
    }

    private static synchronized DriverLoader shared() throws IOException {
        if (shared == null) {
            shared = new DriverLoader(BundledServer.unpack());
        }
        return shared;
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        return name.startsWith(API) && !name.startsWith(DRIVER)
                ? DriverLoader.class.getClassLoader().loadClass(name)
                : super.loadClass(name, resolve);
    }

    /** The driver's classes are in the kit's jar, but must be defined here to link against Varve's. */
    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        if (!name.startsWith(DRIVER)) {
            return super.findClass(name);
        }
        try (InputStream file = DriverLoader.class.getResourceAsStream("/" + name.replace('.', '/') + ".class")) {
            if (file == null) {
                throw new ClassNotFoundException(name);
            }
            byte[] bytes = file.readAllBytes();
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException e) {
            throw new ClassNotFoundException(name, e);
        }
    }
}
