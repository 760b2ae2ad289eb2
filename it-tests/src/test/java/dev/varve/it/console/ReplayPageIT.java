package dev.varve.it.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.Keys;

/** {@code varve sim} from the package, and its page in a real browser. */
class ReplayPageIT {
    private static final String MARKUP = "</script><img/src/onerror=alert(1)>";

    @TempDir
    Path directory;

    /** Two processes, because the order of the JDK's immutable sets and maps differs between JVMs. */
    @Test
    void everyRunGivesTheSameBytes() throws IOException {
        Path[] pages = {directory.resolve("first.html"), directory.resolve("second.html")};
        Processes.Result first =
                Processes.run(Processes.varve("sim", "power-cut-buffered", "--seed", 7, "--html", pages[0]));

        assertThat(first.lines()).contains("> expect lost x y  ok");
        assertThat(first.errors()).isEmpty();
        assertThat(Commands.varve("sim", "power-cut-buffered", "--seed", 7, "--html", pages[1])
                        .output())
                .isEqualTo(first.output());
        assertThat(pages[1]).hasSameBinaryContentAs(pages[0]);
    }

    @Test
    void aMistakeNamesTheFileAndTheLineAndWritesNoPage() throws IOException {
        Path file = Files.writeString(directory.resolve("typo.sim"), "topic orders\nkil 1\n");

        Commands.varve("sim", file, "--html", directory.resolve("page.html"))
                .assertRefused("typo.sim, line 2: 'kil' is not a step");
        assertThat(directory.resolve("page.html")).doesNotExist();
    }

    @Test
    void thePageStepsThroughTheScenarioAndShowsItsTextAsText() throws IOException {
        String lesson = Commands.varve("sim", "lost-acks-1", "--source").output();
        Path file = Files.writeString(
                directory.resolve("mine.sim"), lesson + "# %s\nexpect records \"%s\"\n".formatted(MARKUP, MARKUP));
        Path page = directory.resolve("replay.html");
        assertThat(Commands.varve("sim", file, "--html", page).status()).isEqualTo(3);

        try (Browser browser = new Browser(page.toUri().toString())) {
            browser.open("");
            browser.awaitText(".heading", "acknowledged and then lost", "1 of 7 expectations failed");
            browser.click("#next");
            browser.awaitText(".now", "write a b c", "Acknowledged at offsets 0 to 2.");
            browser.press(Keys.ARROW_RIGHT);
            browser.awaitText(".now", "expect leader 1", "holds");

            browser.click(".script a[href$='step=8']");
            browser.awaitText(".strip-row[data-node='1']", "Node 1 is down.");
            browser.awaitText(".strip-row[data-node='2']", "leader");
            browser.click(".script a[href$='step=11']");
            browser.awaitText(".told", "Loses 2 records, offsets 3 to 4");
            browser.click(".strip-row[data-node='1'] a.segment.active");
            browser.awaitText(".chosen", "The segment on node 1 has offsets");
            browser.screenshot("replay-light");
            browser.script("document.documentElement.dataset.theme = 'dark'");
            browser.screenshot("replay-dark");
            browser.resize(390);
            browser.screenshot("replay-phone");
            assertThat(browser.script("return document.documentElement.scrollWidth <= innerWidth"))
                    .isEqualTo(true);

            browser.click(".script a:last-child");
            browser.awaitText(".now", MARKUP, "failed", "Node 2 has a b c d.");
            browser.awaitNone("img");
            assertThat(
                            browser.script(
                                    "return performance.getEntriesByType('resource').filter(loaded => !loaded.name.startsWith('data:')).length"))
                    .isEqualTo(0L);
        }
    }
}
