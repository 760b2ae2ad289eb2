package dev.varve.testkit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Gives tests a {@link VarveCluster}, as a parameter of a test, a constructor or a lifecycle method. On a class, its
 * tests share one cluster, which is healed after each. On a method, that test has a cluster of its own. A test that fails
 * prints the cluster's history.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
@ExtendWith(VarveExtension.class)
public @interface WithVarve {
    /** From 1 to 15. A failover needs 3. */
    int nodes() default 1;

    /** Node configs, each as {@code "name=value"}. */
    String[] settings() default {};
}
