import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** Crashes the virtual machine by writing to address zero. */
public class Poke {
    public static void main(String[] args) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        ((Unsafe) field.get(null)).putInt(0, 1);
    }
}
