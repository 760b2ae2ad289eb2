package dev.varve.node.http;

import io.vertx.core.buffer.Buffer;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Serves the console's static files and its two libraries, Preact and htm, from the class path. */
public final class ConsoleFiles {
    private static final String NAME = "[a-z-]+\\.(?:html|css|js|svg)";
    static final String PATH = "/(?<name>" + NAME + ")?";

    private static final String OWN = "/dev/varve/node/console/";
    private static final String PREACT = "/META-INF/resources/webjars/preact/10.28.0/";
    private static final Map<String, String> LIBRARIES = Map.of(
            "preact.js", PREACT + "dist/preact.umd.js",
            "preact-hooks.js", PREACT + "hooks/dist/hooks.umd.js",
            "htm.js", "/META-INF/resources/_static/htm/3.1.1/dist/htm.umd.js");
    private static final Map<String, String> TYPES =
            Map.of("html", "text/html", "css", "text/css", "js", "text/javascript", "svg", "image/svg+xml");

    private ConsoleFiles() {}

    /** Null if there is no such file. The page of {@code varve sim} embeds some. */
    public static @Nullable InputStream open(String name) {
        return ConsoleFiles.class.getResourceAsStream(LIBRARIES.getOrDefault(name, OWN + name));
    }

    static HttpResponse read(HttpRequest request) throws IOException {
        // The route's pattern has checked the path, but a query parameter called "name" would bypass it.
        String name =
                request.optional("name").filter(found -> found.matches(NAME)).orElse("index.html");
        try (InputStream file = open(name)) {
            if (file == null) {
                throw HttpException.notFound("there is no such file");
            }
            return new HttpResponse(
                    200,
                    TYPES.get(name.substring(name.indexOf('.') + 1)) + "; charset=utf-8",
                    Buffer.buffer(file.readAllBytes()));
        }
    }
}
