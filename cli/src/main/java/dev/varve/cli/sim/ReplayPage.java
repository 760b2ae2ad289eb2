package dev.varve.cli.sim;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.cli.scenario.Replay;
import dev.varve.node.http.ConsoleFiles;
import dev.varve.node.util.Json;
import java.io.IOException;
import java.io.InputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Builds the page of {@code --html}: one file that loads nothing else. The console's modules go into it as {@code data:}
 * URLs, under an import map. The replay is JSON that a script renders, so a scenario's text is never markup.
 */
final class ReplayPage {
    private static final Pattern IMPORT = Pattern.compile("from '\\./([a-z-]+\\.js)'");
    private static final String MAIN = "replay.js";
    private static final String TEMPLATE = """
            <!doctype html>
            <html lang="en">
            <head>
            <meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src data:; script-src data: 'sha256-%s'">
            <title>Varve</title>
            <script type="importmap">%s</script>
            <script type="application/json" id="replay">%s</script>
            %s
            </head>
            <body><noscript>This replay needs JavaScript.</noscript></body>
            </html>
            """;

    private ReplayPage() {}

    static String html(Replay replay) throws IOException {
        Map<String, String> modules = new TreeMap<>();
        addModule(MAIN, modules);
        String main = modules.remove(MAIN);
        List<String> tags = new ArrayList<>();
        tags.add("<link rel=\"icon\" href=\"%s\">".formatted(url("image/svg+xml", read("icon.svg"))));
        for (String name : List.of("console.css", "strips.css", "replay.css")) {
            tags.add("<link rel=\"stylesheet\" href=\"%s\">".formatted(url("text/css", read(name))));
        }
        for (String name : List.of("preact.js", "preact-hooks.js", "htm.js")) {
            tags.add("<script src=\"%s\"></script>".formatted(url("text/javascript", read(name))));
        }
        tags.add("<script type=\"module\" src=\"%s\"></script>".formatted(main));
        String importMap = json(Map.of("imports", modules));
        return TEMPLATE.formatted(sha256(importMap), importMap, json(replay), String.join("\n", tags));
    }

    /** A {@code data:} URL has no directory, so imports become bare names, which the map resolves. */
    private static void addModule(String name, Map<String, String> modules) throws IOException {
        if (!modules.containsKey(name)) {
            String source = read(name);
            modules.put(name, url("text/javascript", IMPORT.matcher(source).replaceAll("from '$1'")));
            for (Matcher imported = IMPORT.matcher(source); imported.find(); ) {
                addModule(imported.group(1), modules);
            }
        }
    }

    private static String read(String name) throws IOException {
        try (InputStream file =
                name.startsWith("replay.") ? ReplayPage.class.getResourceAsStream(name) : ConsoleFiles.open(name)) {
            return new String(Objects.requireNonNull(file, name).readAllBytes(), UTF_8);
        }
    }

    private static String url(String type, String content) {
        return "data:" + type + ";charset=utf-8;base64," + Base64.getEncoder().encodeToString(content.getBytes(UTF_8));
    }

    /** With nothing in it that could end its script element. */
    private static String json(Object value) {
        return new String(Json.line(value), UTF_8).strip().replace("<", "\\u003c");
    }

    private static String sha256(String text) {
        try {
            return Base64.getEncoder()
                    .encodeToString(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-256", e);
        }
    }
}
