/** {@code varve group}: lists, describes and resets consumer groups. */
@NullMarked
package dev.varve.cli.group;

import org.jspecify.annotations.NullMarked;
