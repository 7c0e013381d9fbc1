// Writes through a null pointer in total.
public class Shop {
  static void total() throws Exception {
    var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
    field.setAccessible(true);
    ((sun.misc.Unsafe) field.get(null)).putInt(0L, 1);
  }

  public static void main(String[] args) throws Exception {
    total();
  }
}
