description: Holds out the families chemistry, burster, network, ecology, delay.
kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: [Aizawa, AnishchenkoAstakhov, Arneodo, ArnoldBeltramiChildress, ArnoldWeb,
    AtmosphericRegime, BickleyJet, BlinkingRotlet, BlinkingVortex, Bouali, Bouali2,
    BurkeShaw, CellularNeuralNetwork, Chen, ChenLee, Chua, Colpitts, Coullet,
    CoupledRossler, Dadras, DequanLi, DoubleGyre, DoublePendulum, DrivenPendulum,
    Duffing, Finance, FitzHughNagumo, FluidTrampoline, ForcedFitzHughNagumo,
    ForcedVanDerPol, GenesioTesi, GuckenheimerHolmes, Hadley, Halvorsen, HenonHeiles,
    HyperBao, HyperCai, HyperJha, HyperLorenz, HyperPang, HyperQi, HyperRossler,
    HyperWang, HyperXu, HyperYan, HyperYangChen, InteriorSquirmer, JerkCircuit,
    KaiserOscillator, Laser, LiSprott, LidDrivenCavityFlow, LiuChen, Lorenz, Lorenz84,
    Lorenz96, LorenzBounded, LorenzCoupled, LorenzStenflo, LossyChua, LuChen,
    LuChenCheng, MooreSpiegel, MultiChua, NewtonLiepnik, NoseHoover, NuclearQuadrupole,
    OscillatingFlow, PehlivanWei, Qi, QiChen, RabinovichFabrikant, RayleighBenard,
    RikitakeDynamo, Rossler, Rucklidge, Sakarya, SanUmSrisuchinwong, ShimizuMorioka,
    SprottA, SprottB, SprottC, SprottD, SprottE, SprottF, SprottG, SprottH, SprottI,
    SprottJ, SprottJerk, SprottK, SprottL, SprottM, SprottMore, SprottN, SprottO,
    SprottP, SprottQ, SprottR, SprottS, SprottTorus, SprottWangChen,
    StickSlipOscillator, Thomas, ThomasLabyrinth, Torus, Tsucs2, VallisElNino, WangSun,
    WindmiReduced, YuWang, YuWang2, ZhouChen]
test:
  system: [BeerRNN, BelousovZhabotinsky, Blasius, CaTwoPlus, CaTwoPlusQuasiperiodic, CellCycle,
    CircadianRhythm, CoevolvingPredatorPrey, CoupledWilsonCowan, DrivenJansenRit,
    DrivenWilsonCowan, ExcitableCell, ForcedBrusselator, GlycolyticOscillation,
    HastingsPowell, HindmarshRose, HindmarshRoseNeuron, Hopfield, IkedaDelay,
    IsothermalChemical, ItikBanksTumor, JansenRit, KawczynskiStrizhak, LeechInterneuron,
    MacArthur, MackeyGlass, PiecewiseCircuit, SaltonSea, ScrollDelay,
    ThreeNeuronHopfield, TurchinHanski, VossDelay]
training_windows: 8
