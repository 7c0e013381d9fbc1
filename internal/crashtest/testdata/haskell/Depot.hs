-- Parks a thread in each way, then crashes as its argument says. A comment
-- that starts with "at" names a line that the tests expect in a stack.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Foreign
import Foreign.C
import GHC.Conc
import System.Environment
import System.IO.Unsafe

foreign import ccall safe "spill" spillSafely :: CInt -> IO CInt
foreign import ccall unsafe "spill" spillUnsafely :: CInt -> IO CInt
foreign import ccall safe "relay" relay :: FunPtr (IO CInt) -> IO CInt
foreign import ccall safe "linger" linger :: IO ()
foreign import ccall "wrapper" wrap :: IO CInt -> IO (FunPtr (IO CInt))

{-# NOINLINE crash #-}
crash :: String -> IO CInt
crash "unsafe" = (+ 1) <$> spillUnsafely 1 -- at unsafe
crash "abort" = (+ 5) <$> spillUnsafely 2 -- at unsafe
crash "fault" = (+ 2) <$> peek nullPtr -- at fault
crash "callback" = wrap (descend "unsafe" 2) >>= fmap (+ 3) . relay -- at callback
crash _ = (+ 4) <$> spillSafely 1 -- at safe

{-# NOINLINE descend #-}
descend :: String -> Int -> IO CInt
descend how 0 = crash how
descend how n = descend how (n - 1) >>= \r -> return $! r + 1 -- at descend

{-# NOINLINE (<+>) #-}
(<+>) :: CInt -> CInt -> CInt
a <+> b = a + b

{-# NOINLINE awaitOrder #-}
awaitOrder :: MVar Int -> IO ()
awaitOrder box = takeMVar box >>= print -- at mvar

{-# NOINLINE awaitStock #-}
awaitStock :: TVar Int -> IO ()
awaitStock stock = atomically (readTVar stock >>= \n -> if n > 0 then return n else retry) >>= print -- at stm

{-# NOINLINE nap #-}
nap :: Int -> IO ()
nap n = threadDelay n >> print n -- at delay

main :: IO ()
main = do
  [how] <- getArgs
  box <- newEmptyMVar
  stock <- newTVarIO 0
  parked <- mapM forkIO ([awaitOrder box, awaitStock stock, nap 1000000000] ++ [linger | rtsSupportsBoundThreads])
  let settle t = threadStatus t >>= \s -> if s == ThreadRunning then threadDelay 1000 >> settle t else return ()
  mapM_ settle parked
  threadDelay 20000
  let depth = if how == "deep" then 20000 else 3
  r <- evaluate (1 <+> unsafePerformIO (descend how depth)) `catch` \e -> print (e :: IOException) >> return 0 -- at main
  putMVar box 1
  atomically (writeTVar stock 1)
  print r
