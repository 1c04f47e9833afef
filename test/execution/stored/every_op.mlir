module {
  hl.kernel @every_op version 1 {
    %0 = hl.size "M"
    %1 = hl.size "K"
    %c2_i64 = arith.constant 2 : i64
    %2 = arith.remsi %0, %c2_i64 : i64
    %c0_i64 = arith.constant 0 : i64
    %3 = arith.cmpi eq, %2, %c0_i64 : i64
    hl.require %3, "M must be even"
    %c16_i64 = arith.constant 16 : i64
    %4 = hl.stride "x.stride0"
    %5 = hl.stride "x.stride1"
    %6 = hl.tensor input "x" [%0, %c16_i64] strides[%4, %5] : <f32, 2>
    %7 = hl.tensor input "a" [%0, %1] : <f16, 2>
    %c16_i64_0 = arith.constant 16 : i64
    %8 = hl.tensor input "b" [%1, %c16_i64_0] : <f16, 2>
    %9 = hl.tensor input "order" [%0] : <i32, 1>
    %10 = hl.scalar "limit" : i32
    %c16_i64_1 = arith.constant 16 : i64
    %11 = hl.tensor output "product" [%0, %c16_i64_1] : <f32, 2>
    %c8_i64 = arith.constant 8 : i64
    %c16_i64_2 = arith.constant 16 : i64
    %12 = hl.tensor output "rows" [%c8_i64, %0, %c16_i64_2] : <f32, 3>
    %c4_i64 = arith.constant 4 : i64
    %13 = hl.tensor output "numbers" [%c4_i64, %0] : <i32, 2>
    %c3_i64 = arith.constant 3 : i64
    %14 = hl.tensor output "counts" [%c3_i64] {zeroed} : <i32, 1>
    %c2_i64_3 = arith.constant 2 : i64
    %15 = arith.divsi %0, %c2_i64_3 : i64
    %16 = hl.tensor output "pairs" [%15] : <f32, 1>
    %17 = hl.tensor scratch "sums" [%0] : <f32, 1>
    %c0_i64_4 = arith.constant 0 : i64
    %18 = arith.sitofp %c0_i64_4 : i64 to f32
    %19 = arith.sitofp %0 : i64 to f32
    hl.sample %9 distinct(%18, %19) : !hl.tensor<i32, 1>
    %20 = hl.tunable "factor" [1, 2, 4]
    %c64_i64 = arith.constant 64 : i64
    %21 = hl.block 0 of %c64_i64 least 16
    %c0_i64_5 = arith.constant 0 : i64
    %22 = arith.maxsi %0, %c0_i64_5 : i64
    %23 = arith.ceildivsi %22, %21 : i64
    hl.loop[%23]  attributes {name = "rows"} {
    ^bb0(%arg0: i64):
      %c0_i64_8 = arith.constant 0 : i64
      %28 = arith.maxsi %1, %c0_i64_8 : i64
      %cst = arith.constant 0.000000e+00 : f32
      %29 = hl.splat %cst : tensor<?x16xf32, #hl.blocks<0>>
      %30 = arith.muli %arg0, %21 : i64
      %31 = arith.subi %22, %30 : i64
      %32 = arith.minsi %31, %21 : i64
      %33 = hl.block 1 of %28
      %34 = arith.ceildivsi %28, %33 : i64
      %35 = hl.loop[%34] carrying(%29 : tensor<?x16xf32, #hl.blocks<0>>) {
      ^bb0(%arg1: i64, %arg2: tensor<?x16xf32, #hl.blocks<0>>):
        %143 = arith.muli %arg1, %33 : i64
        %144 = arith.subi %28, %143 : i64
        %145 = arith.minsi %144, %33 : i64
        %146 = hl.load %7[%30, %143] dims [0, 1] extents[%32, %145] {number = 0 : i64} : <f16, 2> -> tensor<?x?xf16, #hl.blocks<0, 1>>
        %c0_i64_76 = arith.constant 0 : i64
        %c16_i64_77 = arith.constant 16 : i64
        %147 = hl.load %8[%143, %c0_i64_76] dims [0, 1] extents[%145, %c16_i64_77] {number = 1 : i64} : <f16, 2> -> tensor<?x16xf16, #hl.blocks<1>>
        %148 = hl.dot %146, %147, %arg2 extent %145 : tensor<?x?xf16, #hl.blocks<0, 1>>, tensor<?x16xf16, #hl.blocks<1>> -> tensor<?x16xf32, #hl.blocks<0>>
        hl.yield %148 : tensor<?x16xf32, #hl.blocks<0>>
      }
      %36 = arith.sitofp %20 : i64 to f32
      %37 = hl.splat %36 : tensor<?x16xf32, #hl.blocks<0>>
      %38 = arith.mulf %35, %37 : tensor<?x16xf32, #hl.blocks<0>>
      %c0_i64_9 = arith.constant 0 : i64
      %c16_i64_10 = arith.constant 16 : i64
      hl.store %38, %11[%30, %c0_i64_9] dims [0, 1] extents[%32, %c16_i64_10] : tensor<?x16xf32, #hl.blocks<0>> -> <f32, 2>
      %c0_i64_11 = arith.constant 0 : i64
      %c16_i64_12 = arith.constant 16 : i64
      %39 = hl.load %6[%30, %c0_i64_11] dims [0, 1] extents[%32, %c16_i64_12] {number = 2 : i64} : <f32, 2> -> tensor<?x16xf32, #hl.blocks<0>>
      %c16_i64_13 = arith.constant 16 : i64
      %40 = hl.reduce max %39 axis 1 extent %c16_i64_13 : tensor<?x16xf32, #hl.blocks<0>> -> tensor<?xf32, #hl.blocks<0>>
      %41 = hl.reshape %40 : tensor<?xf32, #hl.blocks<0>> -> tensor<?x1xf32, #hl.blocks<0>>
      %42 = hl.broadcast %41 : tensor<?x1xf32, #hl.blocks<0>> -> tensor<?x16xf32, #hl.blocks<0>>
      %43 = arith.subf %39, %42 : tensor<?x16xf32, #hl.blocks<0>>
      %44 = math.exp %43 : tensor<?x16xf32, #hl.blocks<0>>
      %c16_i64_14 = arith.constant 16 : i64
      %45 = hl.reduce sum %44 axis 1 extent %c16_i64_14 : tensor<?x16xf32, #hl.blocks<0>> -> tensor<?xf32, #hl.blocks<0>>
      %46 = hl.reshape %45 : tensor<?xf32, #hl.blocks<0>> -> tensor<?x1xf32, #hl.blocks<0>>
      %47 = hl.broadcast %46 : tensor<?x1xf32, #hl.blocks<0>> -> tensor<?x16xf32, #hl.blocks<0>>
      %48 = arith.divf %44, %47 : tensor<?x16xf32, #hl.blocks<0>>
      %c0_i64_15 = arith.constant 0 : i64
      %c0_i64_16 = arith.constant 0 : i64
      %c16_i64_17 = arith.constant 16 : i64
      hl.store %48, %12[%c0_i64_15, %30, %c0_i64_16] dims [1, 2] extents[%32, %c16_i64_17] : tensor<?x16xf32, #hl.blocks<0>> -> <f32, 3>
      %c16_i64_18 = arith.constant 16 : i64
      %49 = hl.scan %39 axis 1 extent %c16_i64_18 reverse : tensor<?x16xf32, #hl.blocks<0>> -> tensor<?x16xf32, #hl.blocks<0>> {
      ^bb0(%arg1: f32, %arg2: f32):
        %143 = arith.addf %arg1, %arg2 : f32
        hl.yield %143 : f32
      }
      %c1_i64 = arith.constant 1 : i64
      %c0_i64_19 = arith.constant 0 : i64
      %c16_i64_20 = arith.constant 16 : i64
      hl.store %49, %12[%c1_i64, %30, %c0_i64_19] dims [1, 2] extents[%32, %c16_i64_20] : tensor<?x16xf32, #hl.blocks<0>> -> <f32, 3>
      %c16_i64_21 = arith.constant 16 : i64
      %50 = hl.scan %39 axis 1 extent %c16_i64_21 : tensor<?x16xf32, #hl.blocks<0>> -> tensor<?x16xf32, #hl.blocks<0>> {
      ^bb0(%arg1: f32, %arg2: f32):
        %143 = arith.maximumf %arg1, %arg2 : f32
        hl.yield %143 : f32
      }
      %c2_i64_22 = arith.constant 2 : i64
      %c0_i64_23 = arith.constant 0 : i64
      %c16_i64_24 = arith.constant 16 : i64
      hl.store %50, %12[%c2_i64_22, %30, %c0_i64_23] dims [1, 2] extents[%32, %c16_i64_24] : tensor<?x16xf32, #hl.blocks<0>> -> <f32, 3>
      %c0_i64_25 = arith.constant 0 : i64
      %c0_i64_26 = arith.constant 0 : i64
      %c16_i64_27 = arith.constant 16 : i64
      %51 = hl.load %9[%30] dims [0] extents[%32] {number = 3 : i64} : <i32, 1> -> tensor<?xi32, #hl.blocks<0>>
      %52 = arith.extsi %51 : tensor<?xi32, #hl.blocks<0>> to tensor<?xi64, #hl.blocks<0>>
      %53 = hl.reshape %52 : tensor<?xi64, #hl.blocks<0>> -> tensor<?x1xi64, #hl.blocks<0>>
      %54 = hl.broadcast %53 : tensor<?x1xi64, #hl.blocks<0>> -> tensor<?x16xi64, #hl.blocks<0>>
      %55 = hl.gather %6[%c0_i64_25, %c0_i64_26] dims [-1, 1] extents[%32, %c16_i64_27] indexed [0] by(%54 : tensor<?x16xi64, #hl.blocks<0>>) : <f32, 2> -> tensor<?x16xf32, #hl.blocks<0>>
      %c3_i64_28 = arith.constant 3 : i64
      %c0_i64_29 = arith.constant 0 : i64
      %c16_i64_30 = arith.constant 16 : i64
      hl.store %55, %12[%c3_i64_28, %30, %c0_i64_29] dims [1, 2] extents[%32, %c16_i64_30] : tensor<?x16xf32, #hl.blocks<0>> -> <f32, 3>
      %cst_31 = arith.constant 5.000000e+00 : f32
      %56 = hl.splat %cst_31 : tensor<?x16xf32, #hl.blocks<0>>
      %57 = arith.mulf %39, %56 : tensor<?x16xf32, #hl.blocks<0>>
      %58 = hl.fp8_cast %57 : tensor<?x16xf32, #hl.blocks<0>> -> tensor<?x16xf8E4M3FN, #hl.blocks<0>>
      %59 = hl.fp8_cast %58 : tensor<?x16xf8E4M3FN, #hl.blocks<0>> -> tensor<?x16xf16, #hl.blocks<0>>
      %60 = arith.extf %59 : tensor<?x16xf16, #hl.blocks<0>> to tensor<?x16xf32, #hl.blocks<0>>
      %c4_i64_32 = arith.constant 4 : i64
      %c0_i64_33 = arith.constant 0 : i64
      %c0_i64_34 = arith.constant 0 : i64
      %c16_i64_35 = arith.constant 16 : i64
      %61 = hl.load %9[%30] dims [0] extents[%32] {number = 4 : i64} : <i32, 1> -> tensor<?xi32, #hl.blocks<0>>
      %62 = arith.extsi %61 : tensor<?xi32, #hl.blocks<0>> to tensor<?xi64, #hl.blocks<0>>
      %63 = hl.reshape %62 : tensor<?xi64, #hl.blocks<0>> -> tensor<?x1xi64, #hl.blocks<0>>
      %64 = hl.broadcast %63 : tensor<?x1xi64, #hl.blocks<0>> -> tensor<?x16xi64, #hl.blocks<0>>
      hl.scatter %60, %12[%c4_i64_32, %c0_i64_33, %c0_i64_34] dims [-1, 2] extents[%32, %c16_i64_35] indexed [1] by(%64 : tensor<?x16xi64, #hl.blocks<0>>) : tensor<?x16xf32, #hl.blocks<0>> -> <f32, 3>
      %65 = hl.reshape %39 : tensor<?x16xf32, #hl.blocks<0>> -> tensor<?x4x4xf32, #hl.blocks<0>>
      %66 = hl.transpose %65 [0, 2, 1] : tensor<?x4x4xf32, #hl.blocks<0>> -> tensor<?x4x4xf32, #hl.blocks<0>>
      %67 = hl.reshape %66 : tensor<?x4x4xf32, #hl.blocks<0>> -> tensor<?x16xf32, #hl.blocks<0>>
      %c5_i64 = arith.constant 5 : i64
      %c0_i64_36 = arith.constant 0 : i64
      %c16_i64_37 = arith.constant 16 : i64
      hl.store %67, %12[%c5_i64, %30, %c0_i64_36] dims [1, 2] extents[%32, %c16_i64_37] : tensor<?x16xf32, #hl.blocks<0>> -> <f32, 3>
      %c0_i64_38 = arith.constant 0 : i64
      %c16_i64_39 = arith.constant 16 : i64
      %68 = hl.index %c0_i64_38, %c16_i64_39 : tensor<16xi64>
      %69 = hl.reshape %68 : tensor<16xi64> -> tensor<1x16xi64>
      %70 = hl.broadcast %69 : tensor<1x16xi64> -> tensor<?x16xi64, #hl.blocks<0>>
      %c8_i64_40 = arith.constant 8 : i64
      %71 = hl.splat %c8_i64_40 : tensor<?x16xi64, #hl.blocks<0>>
      %72 = arith.cmpi sge, %70, %71 : tensor<?x16xi64, #hl.blocks<0>>
      %c0_i64_41 = arith.constant 0 : i64
      %73 = hl.index %c0_i64_41, %21 : tensor<?xi64, #hl.blocks<0>>
      %74 = hl.reshape %73 : tensor<?xi64, #hl.blocks<0>> -> tensor<?x1xi64, #hl.blocks<0>>
      %75 = hl.broadcast %74 : tensor<?x1xi64, #hl.blocks<0>> -> tensor<?x8xi64, #hl.blocks<0>>
      %c0_i64_42 = arith.constant 0 : i64
      %c8_i64_43 = arith.constant 8 : i64
      %76 = hl.index %c0_i64_42, %c8_i64_43 : tensor<8xi64>
      %c2_i64_44 = arith.constant 2 : i64
      %77 = hl.splat %c2_i64_44 : tensor<8xi64>
      %78 = arith.divsi %76, %77 : tensor<8xi64>
      %79 = hl.reshape %78 : tensor<8xi64> -> tensor<1x8xi64>
      %80 = hl.broadcast %79 : tensor<1x8xi64> -> tensor<?x8xi64, #hl.blocks<0>>
      %c16_i64_45 = arith.constant 16 : i64
      %81 = hl.take %39[%75, %80 : tensor<?x8xi64, #hl.blocks<0>>, tensor<?x8xi64, #hl.blocks<0>>] extents[%32, %c16_i64_45] : tensor<?x16xf32, #hl.blocks<0>> -> tensor<?x8xf32, #hl.blocks<0>>
      %c-8_i64 = arith.constant -8 : i64
      %c8_i64_46 = arith.constant 8 : i64
      %82 = hl.slice %81 axis 1 from %c-8_i64 extent %c8_i64_46 : tensor<?x8xf32, #hl.blocks<0>> -> tensor<?x16xf32, #hl.blocks<0>>
      %c8_i64_47 = arith.constant 8 : i64
      %c16_i64_48 = arith.constant 16 : i64
      %83 = hl.slice %39 axis 1 from %c8_i64_47 extent %c16_i64_48 : tensor<?x16xf32, #hl.blocks<0>> -> tensor<?x8xf32, #hl.blocks<0>>
      %c0_i64_49 = arith.constant 0 : i64
      %c8_i64_50 = arith.constant 8 : i64
      %84 = hl.slice %83 axis 1 from %c0_i64_49 extent %c8_i64_50 : tensor<?x8xf32, #hl.blocks<0>> -> tensor<?x16xf32, #hl.blocks<0>>
      %85 = arith.select %72, %82, %84 : tensor<?x16xi1, #hl.blocks<0>>, tensor<?x16xf32, #hl.blocks<0>>
      %c6_i64 = arith.constant 6 : i64
      %c0_i64_51 = arith.constant 0 : i64
      %c16_i64_52 = arith.constant 16 : i64
      hl.store %85, %12[%c6_i64, %30, %c0_i64_51] dims [1, 2] extents[%32, %c16_i64_52] : tensor<?x16xf32, #hl.blocks<0>> -> <f32, 3>
      %cst_53 = arith.constant 0.000000e+00 : f32
      %86 = hl.splat %cst_53 : tensor<?x16xf32, #hl.blocks<0>>
      %87 = arith.cmpf ogt, %39, %86 : tensor<?x16xf32, #hl.blocks<0>>
      %c2_i64_54 = arith.constant 2 : i64
      %88 = arith.extsi %10 : i32 to i64
      %89 = hl.narrow %6 axis 0 [%c2_i64_54, %88] : <f32, 2>
      %c0_i64_55 = arith.constant 0 : i64
      %c16_i64_56 = arith.constant 16 : i64
      %90 = hl.load %89[%30, %c0_i64_55] dims [0, 1] extents[%32, %c16_i64_56] {number = 5 : i64} : <f32, 2> -> tensor<?x16xf32, #hl.blocks<0>>
      %cst_57 = arith.constant -1.000000e+00 : f32
      %91 = hl.splat %cst_57 : tensor<?x16xf32, #hl.blocks<0>>
      %92 = arith.select %87, %90, %91 : tensor<?x16xi1, #hl.blocks<0>>, tensor<?x16xf32, #hl.blocks<0>>
      %c7_i64 = arith.constant 7 : i64
      %c0_i64_58 = arith.constant 0 : i64
      %c16_i64_59 = arith.constant 16 : i64
      hl.store %92, %12[%c7_i64, %30, %c0_i64_58] dims [1, 2] extents[%32, %c16_i64_59] : tensor<?x16xf32, #hl.blocks<0>> -> <f32, 3>
      %c16_i64_60 = arith.constant 16 : i64
      %93 = hl.reduce max %39 axis 1 extent %c16_i64_60 : tensor<?x16xf32, #hl.blocks<0>> -> tensor<?xf32, #hl.blocks<0>>
      %94 = hl.reshape %93 : tensor<?xf32, #hl.blocks<0>> -> tensor<?x1xf32, #hl.blocks<0>>
      %95 = hl.broadcast %94 : tensor<?x1xf32, #hl.blocks<0>> -> tensor<?x16xf32, #hl.blocks<0>>
      %96 = arith.cmpf oeq, %39, %95 : tensor<?x16xf32, #hl.blocks<0>>
      %false = arith.constant false
      %97 = hl.splat %false : tensor<?x16xi1, #hl.blocks<0>>
      %98 = arith.cmpi ne, %96, %97 : tensor<?x16xi1, #hl.blocks<0>>
      %99 = arith.cmpf une, %39, %39 : tensor<?x16xf32, #hl.blocks<0>>
      %false_61 = arith.constant false
      %100 = hl.splat %false_61 : tensor<?x16xi1, #hl.blocks<0>>
      %101 = arith.cmpi ne, %99, %100 : tensor<?x16xi1, #hl.blocks<0>>
      %102 = arith.ori %98, %101 : tensor<?x16xi1, #hl.blocks<0>>
      %c0_i64_62 = arith.constant 0 : i64
      %c16_i64_63 = arith.constant 16 : i64
      %103 = hl.index %c0_i64_62, %c16_i64_63 : tensor<16xi64>
      %104 = hl.reshape %103 : tensor<16xi64> -> tensor<1x16xi64>
      %105 = hl.broadcast %104 : tensor<1x16xi64> -> tensor<?x16xi64, #hl.blocks<0>>
      %106 = arith.trunci %105 : tensor<?x16xi64, #hl.blocks<0>> to tensor<?x16xi32, #hl.blocks<0>>
      %c2147483647_i32 = arith.constant 2147483647 : i32
      %107 = hl.splat %c2147483647_i32 : tensor<?x16xi32, #hl.blocks<0>>
      %108 = arith.select %102, %106, %107 : tensor<?x16xi1, #hl.blocks<0>>, tensor<?x16xi32, #hl.blocks<0>>
      %c16_i64_64 = arith.constant 16 : i64
      %109 = hl.reduce min %108 axis 1 extent %c16_i64_64 : tensor<?x16xi32, #hl.blocks<0>> -> tensor<?xi32, #hl.blocks<0>>
      %110 = arith.extsi %109 : tensor<?xi32, #hl.blocks<0>> to tensor<?xi64, #hl.blocks<0>>
      %111 = arith.trunci %110 : tensor<?xi64, #hl.blocks<0>> to tensor<?xi32, #hl.blocks<0>>
      %c0_i64_65 = arith.constant 0 : i64
      hl.store %111, %13[%c0_i64_65, %30] dims [1] extents[%32] : tensor<?xi32, #hl.blocks<0>> -> <i32, 2>
      %c3_i64_66 = arith.constant 3 : i64
      %c16_i64_67 = arith.constant 16 : i64
      %112 = hl.slice %39 axis 1 from %c3_i64_66 extent %c16_i64_67 : tensor<?x16xf32, #hl.blocks<0>> -> tensor<?x1xf32, #hl.blocks<0>>
      %113 = hl.reshape %112 : tensor<?x1xf32, #hl.blocks<0>> -> tensor<?xf32, #hl.blocks<0>>
      %114 = hl.bitcast %113 : tensor<?xf32, #hl.blocks<0>> -> tensor<?xi32, #hl.blocks<0>>
      %c1_i64_68 = arith.constant 1 : i64
      hl.store %114, %13[%c1_i64_68, %30] dims [1] extents[%32] : tensor<?xi32, #hl.blocks<0>> -> <i32, 2>
      %115 = hl.load %9[%30] dims [0] extents[%32] {number = 6 : i64} : <i32, 1> -> tensor<?xi32, #hl.blocks<0>>
      %116 = hl.inline_ptx "popc.b32 $0, $1;" (%115) : (tensor<?xi32, #hl.blocks<0>>) -> tensor<?xi32, #hl.blocks<0>>
      %c2_i64_69 = arith.constant 2 : i64
      hl.store %116, %13[%c2_i64_69, %30] dims [1] extents[%32] : tensor<?xi32, #hl.blocks<0>> -> <i32, 2>
      %c9223372036854775807_i64 = arith.constant 9223372036854775807 : i64
      %c1_i32 = arith.constant 1 : i32
      %117 = hl.splat %c1_i32 : tensor<?xi32, #hl.blocks<0>>
      %c0_i64_70 = arith.constant 0 : i64
      %118 = arith.extsi %10 : i32 to i64
      %119 = arith.cmpi slt, %c0_i64_70, %118 : i64
      %120:3 = hl.loop[%c9223372036854775807_i64] carrying(%117, %c0_i64_70, %119 : tensor<?xi32, #hl.blocks<0>>, i64, i1) attributes {untuned} {
      ^bb0(%arg1: i64, %arg2: tensor<?xi32, #hl.blocks<0>>, %arg3: i64, %arg4: i1):
        hl.continue_if %arg4
        %c2_i32_76 = arith.constant 2 : i32
        %143 = hl.splat %c2_i32_76 : tensor<?xi32, #hl.blocks<0>>
        %144 = arith.muli %arg2, %143 : tensor<?xi32, #hl.blocks<0>>
        %c1_i64_77 = arith.constant 1 : i64
        %145 = arith.addi %arg3, %c1_i64_77 : i64
        %146 = arith.extsi %10 : i32 to i64
        %147 = arith.cmpi slt, %145, %146 : i64
        hl.yield %144, %145, %147 : tensor<?xi32, #hl.blocks<0>>, i64, i1
      }
      %c3_i32 = arith.constant 3 : i32
      %121 = arith.cmpi sgt, %10, %c3_i32 : i32
      %122 = arith.extui %121 : i1 to i64
      %false_71 = arith.constant false
      %123 = arith.cmpi eq, %121, %false_71 : i1
      %124 = hl.loop[%122] carrying(%120#0 : tensor<?xi32, #hl.blocks<0>>) attributes {untuned} {
      ^bb0(%arg1: i64, %arg2: tensor<?xi32, #hl.blocks<0>>):
        %c0_i32 = arith.constant 0 : i32
        %143 = hl.splat %c0_i32 : tensor<?xi32, #hl.blocks<0>>
        %144 = arith.subi %143, %arg2 : tensor<?xi32, #hl.blocks<0>>
        hl.yield %144 : tensor<?xi32, #hl.blocks<0>>
      }
      %125 = arith.extui %123 : i1 to i64
      hl.loop[%125]  attributes {untuned} {
      ^bb0(%arg1: i64):
        %143 = arith.extsi %124 : tensor<?xi32, #hl.blocks<0>> to tensor<?xi64, #hl.blocks<0>>
        hl.print "power" %143 extents[%32] : tensor<?xi64, #hl.blocks<0>>
      }
      %126 = hl.index %30, %32 : tensor<?xi64, #hl.blocks<0>>
      %127 = arith.trunci %126 : tensor<?xi64, #hl.blocks<0>> to tensor<?xi32, #hl.blocks<0>>
      %128 = arith.addi %124, %127 : tensor<?xi32, #hl.blocks<0>>
      %c3_i64_72 = arith.constant 3 : i64
      hl.store %128, %13[%c3_i64_72, %30] dims [1] extents[%32] : tensor<?xi32, #hl.blocks<0>> -> <i32, 2>
      %129 = hl.load %9[%30] dims [0] extents[%32] {number = 7 : i64} : <i32, 1> -> tensor<?xi32, #hl.blocks<0>>
      %c0_i64_73 = arith.constant 0 : i64
      %130 = hl.load %9[%30] dims [0] extents[%32] {number = 8 : i64} : <i32, 1> -> tensor<?xi32, #hl.blocks<0>>
      %c2_i32 = arith.constant 2 : i32
      %131 = hl.splat %c2_i32 : tensor<?xi32, #hl.blocks<0>>
      %132 = arith.remsi %130, %131 : tensor<?xi32, #hl.blocks<0>>
      %133 = arith.extsi %132 : tensor<?xi32, #hl.blocks<0>> to tensor<?xi64, #hl.blocks<0>>
      %134 = hl.atomic add %129, %14[%c0_i64_73] dims [-1] extents[%32] indexed [0] by(%133 : tensor<?xi64, #hl.blocks<0>>) : tensor<?xi32, #hl.blocks<0>> -> <i32, 1>
      %135 = hl.load %9[%30] dims [0] extents[%32] {number = 9 : i64} : <i32, 1> -> tensor<?xi32, #hl.blocks<0>>
      %136 = hl.reduce sum %135 axis 0 extent %32 : tensor<?xi32, #hl.blocks<0>> -> tensor<i32>
      %137 = hl.item %136 : tensor<i32>
      %138 = hl.splat %137 : tensor<i32>
      %139 = hl.item %138 : tensor<i32>
      %140 = hl.splat %139 : tensor<i32>
      %c2_i64_74 = arith.constant 2 : i64
      %141 = hl.atomic add %140, %14[%c2_i64_74] dims [] extents[] indexed [] : tensor<i32> -> <i32, 1>
      %c16_i64_75 = arith.constant 16 : i64
      %142 = hl.fold %39 axis 1 extent %c16_i64_75 : tensor<?x16xf32, #hl.blocks<0>> -> tensor<?xf32, #hl.blocks<0>> {
      ^bb0(%arg1: f32, %arg2: f32):
        %143 = arith.addf %arg1, %arg2 : f32
        hl.yield %143 : f32
      }
      hl.store %142, %17[%30] dims [0] extents[%32] : tensor<?xf32, #hl.blocks<0>> -> <f32, 1>
    }
    %c2_i64_6 = arith.constant 2 : i64
    %24 = arith.divsi %0, %c2_i64_6 : i64
    %c0_i64_7 = arith.constant 0 : i64
    %25 = arith.maxsi %24, %c0_i64_7 : i64
    %26 = hl.block 2 of %25
    %27 = arith.ceildivsi %25, %26 : i64
    hl.loop[%27]  attributes {name = "pairs"} {
    ^bb0(%arg0: i64):
      %c2_i64_8 = arith.constant 2 : i64
      %28 = arith.divsi %0, %c2_i64_8 : i64
      %c2_i64_9 = arith.constant 2 : i64
      %29 = hl.view %17 [%28, %c2_i64_9] : <f32, 1> -> <f32, 2>
      %30 = arith.muli %arg0, %26 : i64
      %c0_i64_10 = arith.constant 0 : i64
      %31 = arith.subi %25, %30 : i64
      %32 = arith.minsi %31, %26 : i64
      %c2_i64_11 = arith.constant 2 : i64
      %33 = hl.load %29[%30, %c0_i64_10] dims [0, 1] extents[%32, %c2_i64_11] {number = 10 : i64} : <f32, 2> -> tensor<?x2xf32, #hl.blocks<2>>
      %c2_i64_12 = arith.constant 2 : i64
      %34 = hl.reduce min %33 axis 1 extent %c2_i64_12 : tensor<?x2xf32, #hl.blocks<2>> -> tensor<?xf32, #hl.blocks<2>>
      hl.store %34, %16[%30] dims [0] extents[%32] : tensor<?xf32, #hl.blocks<2>> -> <f32, 1>
    }
  }
}
